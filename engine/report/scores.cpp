#include "engine/report/scores.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/support/errors.hpp"

namespace sonoflow {

void require_probabilities(const Spec& spec, Index classes, const std::string& owner) {
  if (holds_probabilities(spec) && spec.axes.back().size == classes) return;
  throw UsageError("a classifier must end in probabilities of [..., class {}], but {} gives {} values of {}", classes,
                   owner, spec.quantity.empty() ? "plain" : spec.quantity, message(spec));
}

std::pair<double, double> Tally::interval() const {
  constexpr double z = 1.959964;
  const double p = accuracy(), share = z * z / static_cast<double>(count);
  const double centre = p + share / 2, reach = std::sqrt(share * (p * (1 - p) + share / 4));
  return {std::max((centre - reach) / (1 + share), 0.0), std::min((centre + reach) / (1 + share), 1.0)};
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

double Scores::balanced_accuracy() const {
  double sum = 0;
  for (const Tally& tally : by_class) sum += tally.count > 0 ? tally.accuracy() : 0;
  return sum / static_cast<double>(std::ssize(by_class) - std::ranges::count(by_class, 0, &Tally::count));
}

bool Scores::is_balanced() const {
  const Index most = std::ranges::max(by_class, {}, &Tally::count).count;
  return std::ranges::all_of(by_class, [&](const Tally& tally) { return tally.count == 0 || tally.count == most; });
}

double z_test(double best, double other, Index count) {
  const double pooled = (best + other) / 2;
  const double z =
      best == other ? 0 : (best - other) / std::sqrt(2 * pooled * (1 - pooled) / static_cast<double>(count));
  return std::erfc(z / std::numbers::sqrt2) / 2;
}

}  // namespace sonoflow
