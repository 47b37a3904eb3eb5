#include "engine/runtime/posterior.hpp"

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

int best_label(const Probabilities& probabilities) {
  return static_cast<int>(std::ranges::max_element(probabilities) - probabilities.begin());
}

void Posterior::add(const Spec& spec, Tensor probabilities) {
  const Extents rows = probabilities.around(-1);
  const bool logs = spec.quantity == "log_probability";
  log_sums_.resize(rows.size);
  for (Index i = 0; i < rows.total(); ++i) {
    if (std::isnan(probabilities[i])) throw Error("the model's scores are not finite");
    log_sums_[i % rows.size] +=
        logs ? probabilities[i] : std::log(std::max(probabilities[i], std::numeric_limits<float>::min()));
  }
  count_ += rows.outer;
}

Probabilities Posterior::mean() const {
  const double best = std::ranges::max(log_sums_);
  const auto relative = [&](double sum) { return std::exp((sum - best) / static_cast<double>(count_)); };
  double total = 0;
  for (const double sum : log_sums_) total += relative(sum);
  Probabilities result;
  for (const double sum : log_sums_) result.push_back(static_cast<float>(relative(sum) / total));
  return result;
}

}  // namespace sonoflow
