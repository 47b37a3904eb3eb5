// Batch normalisation for one call of a node that works on its batch in parallel pieces.
#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/feature_loops.hpp"

namespace sonoflow::kernels {

/// Forward: `observe` each piece (if it `measures`), `settle`, then `apply` to each piece.
/// Backward: `observe_gradient` of each piece, `settle_gradient`, then `finish_gradient` of each.
/// The pieces' sums are added in order, so the threads that made them do not matter.
class BatchStatistics {
 public:
  /// These must be the node's first weights.
  static void add_weights(Setup& setup, Index features);
  static void initialize(Weights weights, Index features);
  static constexpr int weight_count = 4;

  static Index kept_size(Index features) { return 3 * features; }

  /// `count` is the number of values of each feature in the batch. `kept` passes from the forward
  /// call to the backward one.
  BatchStatistics(const Call& call, Index features, Index count, Index pieces, bool relu, float* kept);

  /// Whether this call uses the batch's own statistics rather than the stored ones.
  bool measures() const { return call_.training() || call_.calibration_batch() > 0; }

  void observe(Index piece, const float* x, Extents extents) const;
  /// If it measures, also moves the stored statistics.
  void settle() const;
  void apply(const float* x, Extents extents, float* y) const;

  /// Both change `gradient` in place: from that of y, in the end, to that of x.
  void observe_gradient(Index piece, const float* x, float* gradient, Extents extents) const;
  void settle_gradient() const;
  void finish_gradient(const float* x, float* gradient, Extents extents) const;

 private:
  const double* totals() const;
  Affine affine() const;

  Call call_;
  Index features_, pieces_;
  double count_;
  bool relu_;
  float *mean_, *gain_, *inverse_deviation_;
  Scratch<double> sums_;       // [piece][2][feature]
  Scratch<float> correction_;  // [2][feature]: what the batch's own mean and variance add to the gradient
};

}  // namespace sonoflow::kernels
