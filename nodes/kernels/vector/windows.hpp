// The maximum or mean of windows that slide along one axis.
#pragma once

#include <algorithm>
#include <sonoflow/tensor.hpp>

namespace sonoflow::kernels {

/// There is a window for each stride that has begun. One that is longer than its stride reaches out on both sides, and
/// holds only what lies within the axis.
struct Windows {
  Index length, stride;
  bool takes_maximum;
  bool stays_inside = false;  // then only whole windows count, or one that holds all of a shorter axis

  /// How far a window reaches out of its stride.
  Index before() const { return stays_inside ? 0 : std::max<Index>(length - stride + 1, 0) / 2; }
  Index after() const { return std::max<Index>(length - stride - before(), 0); }

  Index count(Index size) const {
    return stays_inside ? 1 + std::max<Index>(size - length, 0) / stride : ceil_div(size, stride);
  }
  Index first(Index window) const { return std::max<Index>(window * stride - before(), 0); }
  Index end(Index window, Index size) const { return std::min(window * stride - before() + length, size); }

  /// From [outer][size][inner] to [outer][count(size)][inner]. NaN stays NaN.
  void apply(const float* x, Extents extents, float* y) const;
  /// A maximum's gradient goes to the first value that reaches it.
  void gradient(const float* x, Extents extents, const float* y, const float* y_gradient, float* out) const;
};

}  // namespace sonoflow::kernels
