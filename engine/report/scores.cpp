#include "engine/report/scores.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/support/errors.hpp"

namespace sonoflow {

void require_probabilities(const Spec& spec, Index classes, const std::string& owner) {
  const bool fits = spec.ends_with({"class"}) && spec.axes.back().size == classes;
  if (fits && (spec.quantity == "probability" || spec.quantity == "log_probability")) return;
  throw UsageError("a classifier must end in probabilities of [..., class {}], but {} gives {} values of {}", classes,
                   owner, spec.quantity.empty() ? "plain" : spec.quantity, message(spec));
}

void Prediction::add(const Spec& spec, Tensor probabilities) {
  const Extents rows = probabilities.around(-1);
  const bool logs = spec.quantity == "log_probability";
  log_sums.resize(rows.size);
  for (Index i = 0; i < rows.total(); ++i) {
    if (std::isnan(probabilities[i])) throw Error("{}: the model's scores are not finite", file);
    log_sums[i % rows.size] +=
        logs ? probabilities[i] : std::log(std::max(probabilities[i], std::numeric_limits<float>::min()));
  }
  count += rows.outer;
}

int Prediction::label() const { return static_cast<int>(std::ranges::max_element(log_sums) - log_sums.begin()); }

double Prediction::score() const {
  const double best = log_sums[label()];
  double sum = 0;
  for (const double each : log_sums) sum += std::exp((each - best) / static_cast<double>(count));
  return 1 / sum;
}

Scores::Scores(const std::vector<Prediction>& predictions, const std::vector<std::string>& labels,
               const std::vector<std::string>& folds)
    : confusion(labels.size(), std::vector<Index>(labels.size())) {
  for (const std::string& label : labels) by_class.push_back({label});
  for (const std::string& fold : folds) by_fold.push_back({fold});
  for (const Prediction& prediction : predictions) {
    const int label = prediction.label();
    const auto count = [&](Tally& tally) {
      ++tally.count;
      tally.correct += label == prediction.truth ? 1 : 0;
    };
    count(all);
    count(by_class[prediction.truth]);
    if (!folds.empty()) count(*std::ranges::find(by_fold, prediction.fold, &Tally::name));
    ++confusion[prediction.truth][label];
  }
}

}  // namespace sonoflow
