// From the probabilities of a file's clips to the file's own.
#pragma once

#include <sonoflow/tensor.hpp>
#include <string>
#include <vector>

namespace sonoflow {

/// Throws a UsageError unless `spec` holds probabilities of `classes` labels. `owner` gave it.
void require_probabilities(const Spec& spec, Index classes, const std::string& owner);

/// For each class.
using Probabilities = std::vector<float>;

int best_label(const Probabilities& probabilities);

class Posterior {
 public:
  /// Adds rows of [..., class].
  void add(const Spec& spec, Tensor probabilities);
  /// The mean log-posterior, scaled to sum to 1.
  Probabilities mean() const;

 private:
  std::vector<double> log_sums_;
  Index count_ = 0;
};

}  // namespace sonoflow
