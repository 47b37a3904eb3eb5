// Statistics over any of a tensor's axes, and their gradients.
#pragma once

#include <sonoflow/host.hpp>

#include "nodes/kernels/vector/broadcast.hpp"

namespace sonoflow::kernels {

enum class Statistic : std::uint8_t { mean, sum, max, min, variance, deviation, rms };

/// Of one clip's tensor. Results have the `kept` axes alone.
class Reduction {
 public:
  Reduction(Host host, const Tensor& values, AxisSet kept);

  Index result_count() const { return result_count_; }

  void compute(Statistic statistic, float* results) const;
  /// Values that tie for a maximum or minimum share its gradient. A deviation or rms of 0 has none. A mean
  /// or a sum needs no `results`.
  void gradient(Statistic statistic, float* results, const float* result_gradient, float* out) const;

 private:
  /// Gives each position of `out` its entry of `results`.
  void spread(float* results, float* out) const;
  void gather(Operation operation, float start, float* results) const;
  /// The sums of values (operation) their entry of `others`, or of the squares of those.
  void sum_combined(Operation operation, float* others, bool squared, float* sums) const;
  void divide_by_count(float* sums) const;
  /// The means, or zeros for an rms.
  Scratch<> centres(Statistic statistic) const;
  /// out = (values (operation) their entry of `others`) * their entry of `factors`
  void combine_and_scale(Operation operation, float* others, float* factors, float* out) const;

  Host host_;
  Tensor values_;
  AxisSet kept_;
  Tiling tiling_;
  Index result_count_ = 1;
};

}  // namespace sonoflow::kernels
