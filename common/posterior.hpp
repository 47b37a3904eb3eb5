// From the probabilities or numbers of a file's clips to the file's own, as scores and writers both need.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <sonoflow/tensor.hpp>
#include <vector>

namespace sonoflow {

/// For each class. A regression has one entry, which is its number.
using Probabilities = std::vector<float>;

/// The quantity of a sigmoid: each class's own probability, as several may be heard at once.
inline constexpr const char* presence = "presence";
inline constexpr float present_from = 0.5;

/// The quantity that a regression gives: numbers in the data's own unit.
inline constexpr const char* number_quantity = "number";

/// The quantity of a score that says how far a clip lies from normal sound.
inline constexpr const char* anomaly_quantity = "anomaly";

inline bool holds_numbers(const Spec& spec) { return spec.ends_with({"class"}) && spec.quantity == number_quantity; }

inline bool holds_probabilities(const Spec& spec) {
  return spec.ends_with({"class"}) &&
         (spec.quantity == "probability" || spec.quantity == "log_probability" || spec.quantity == presence);
}

/// Ties go to the first.
inline int best_label(const Probabilities& probabilities) {
  return static_cast<int>(std::ranges::max_element(probabilities) - probabilities.begin());
}

/// The labels that count as predicted, in order: the best or, with `several`, all that are present.
inline std::vector<int> predicted_labels(const Probabilities& probabilities, bool several) {
  if (!several) return {best_label(probabilities)};
  std::vector<int> labels;
  for (int label = 0; label < std::ssize(probabilities); ++label) {
    if (probabilities[label] >= present_from) labels.push_back(label);
  }
  return labels;
}

class Posterior {
 public:
  /// Adds rows of [..., class].
  void add(const Spec& spec, Tensor probabilities) {
    const Extents rows = probabilities.around(-1);
    are_numbers_ = holds_numbers(spec);
    const bool adds_as_given = are_numbers_ || spec.quantity == "log_probability";
    sums_.resize(rows.size);
    highest_.resize(spec.quantity == presence ? rows.size : 0);
    for (Index i = 0; i < rows.total(); ++i) {
      const float value = probabilities[i];
      if (std::isnan(value) || (are_numbers_ && std::isinf(value))) fail("the model's scores are not finite");
      if (!highest_.empty()) highest_[i % rows.size] = std::max(highest_[i % rows.size], value);
      sums_[i % rows.size] += adds_as_given ? value : std::log(std::max(value, std::numeric_limits<float>::min()));
    }
    count_ += rows.outer;
  }

  /// The mean log-posterior, scaled to sum to 1. A presence is the highest of any clip, and a number is their mean.
  Probabilities mean() const {
    if (!highest_.empty()) return highest_;
    if (are_numbers_) {
      Probabilities means;
      for (const double sum : sums_) means.push_back(static_cast<float>(sum / static_cast<double>(count_)));
      return means;
    }
    const double best = std::ranges::max(sums_);
    const auto relative = [&](double sum) { return std::exp((sum - best) / static_cast<double>(count_)); };
    double total = 0;
    for (const double sum : sums_) total += relative(sum);
    Probabilities result;
    for (const double sum : sums_) result.push_back(static_cast<float>(relative(sum) / total));
    return result;
  }

 private:
  std::vector<double> sums_;  // of numbers, or of the logarithms of probabilities
  bool are_numbers_ = false;
  Probabilities highest_;
  Index count_ = 0;
};

}  // namespace sonoflow
