// From the probabilities of a file's clips to the file's own, as scores and writers both need.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <sonoflow/tensor.hpp>
#include <vector>

namespace sonoflow {

/// For each class.
using Probabilities = std::vector<float>;

inline bool holds_probabilities(const Spec& spec) {
  return spec.ends_with({"class"}) && (spec.quantity == "probability" || spec.quantity == "log_probability");
}

/// Ties go to the first.
inline int best_label(const Probabilities& probabilities) {
  return static_cast<int>(std::ranges::max_element(probabilities) - probabilities.begin());
}

class Posterior {
 public:
  /// Adds rows of [..., class].
  void add(const Spec& spec, Tensor probabilities) {
    const Extents rows = probabilities.around(-1);
    const bool logs = spec.quantity == "log_probability";
    log_sums_.resize(rows.size);
    for (Index i = 0; i < rows.total(); ++i) {
      if (std::isnan(probabilities[i])) fail("the model's scores are not finite");
      log_sums_[i % rows.size] +=
          logs ? probabilities[i] : std::log(std::max(probabilities[i], std::numeric_limits<float>::min()));
    }
    count_ += rows.outer;
  }

  /// The mean log-posterior, scaled to sum to 1.
  Probabilities mean() const {
    const double best = std::ranges::max(log_sums_);
    const auto relative = [&](double sum) { return std::exp((sum - best) / static_cast<double>(count_)); };
    double total = 0;
    for (const double sum : log_sums_) total += relative(sum);
    Probabilities result;
    for (const double sum : log_sums_) result.push_back(static_cast<float>(relative(sum) / total));
    return result;
  }

 private:
  std::vector<double> log_sums_;
  Index count_ = 0;
};

}  // namespace sonoflow
