// Batch normalisation for one call of a node, in two parallel passes: one that measures and one that applies.
//
// The node does its own work inside those passes, on parts of the batch that are then still in cache. Each part has
// sums of its own, which are added in order, so the threads that made them do not matter.
#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/product/layer_weights.hpp"
#include "nodes/kernels/vector/feature_loops.hpp"

namespace sonoflow::kernels {

class BatchNormalization {
 public:
  /// These must be the node's first weights.
  static void add_weights(Setup& setup, Index features);
  static void initialize(Weights weights, Index features);
  static StoredNorm stored(Weights weights);
  static constexpr int weight_count = 4;

  /// The floats that pass from the forward call to the backward one.
  static Index kept_size(Index features) { return 3 * features; }

  /// What is normalised, and how it is cut up.
  struct Layout {
    const float* values;  // [row][feature][inner]
    Extents extents;
    Index count;  // of each feature's values, leaving out zeros that only fill space
    Index rows_per_part;
    Index parts_per_task = 1;
    bool relu = false;
  };

  /// Some rows of the values.
  struct Part {
    Index number;
    Index offset;  // of its first value
    Extents extents;
  };

  BatchNormalization(const Call& call, const Layout& layout, float* kept);

  /// produce(first part, count) must fill those parts of the values. use(part) follows, and may call `apply`.
  /// In training and calibration, the batch's own statistics are used, and move the stored ones.
  template <class Produce, class Use>
  void forward(const Produce& produce, const Use& use) const {
    const bool measures = call_.training() || call_.calibration_batch() > 0;
    if (measures) {
      call_.parallel_pieces(parts_, layout_.parts_per_task, [&](Index first, Index count) {
        produce(first, count);
        for (Index i = first; i < first + count; ++i) measure(part(i));
      });
    }
    settle(measures);
    call_.parallel_pieces(parts_, layout_.parts_per_task, [&](Index first, Index count) {
      if (!measures) produce(first, count);
      for (Index i = first; i < first + count; ++i) use(part(i));
    });
  }

  /// Normalises a part, or some of its rows, into `out`.
  void apply(const Part& rows, float* out) const;

  /// observe(part) must pass the gradient of the part's normalised values to `observe_gradient`. Once it has done so
  /// for all parts, use(first part, count) follows, and may call `finish_gradient`.
  template <class Observe, class Use>
  void backward(const Observe& observe, const Use& use) const {
    call_.parallel_for(parts_, [&](Index i) { observe(part(i)); });
    settle_gradient();
    call_.parallel_pieces(parts_, layout_.parts_per_task, use);
  }

  /// Adds the gradient of a part, or of some of its rows, to the sums.
  void observe_gradient(const Part& rows, const float* gradient) const;
  /// Turns the same gradient into that of the values themselves. `out` may be `gradient`.
  void finish_gradient(const Part& rows, const float* gradient, float* out) const;

  Part part(Index number) const;

 private:
  double* sums_of(const Part& rows) const { return &sums_[rows.number * 2 * features_]; }
  const double* totals() const;
  Affine affine() const;

  void measure(const Part& rows) const;
  void settle(bool measured) const;
  void settle_gradient() const;

  Call call_;
  Layout layout_;
  Index features_, parts_;
  float *mean_, *gain_, *inverse_deviation_;
  Scratch<double> sums_;       // [part][2][feature]
  Scratch<float> correction_;  // [2][feature]: what the batch's own mean and variance add to the gradient
};

}  // namespace sonoflow::kernels
