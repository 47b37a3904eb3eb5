// Layer normalisation: y = (x - the row's mean) / sqrt(the row's variance + epsilon) * scale + shift.
#pragma once

#include <sonoflow/spec.hpp>

namespace sonoflow::kernels {

struct RowNorm {
  Index rows, width;
  float epsilon;

  /// Null where not wanted. The input's is overwritten; the other two come together and are added to.
  struct Gradients {
    float *input, *scale, *shift;
  };

  void forward(const float* x, const float* scale, const float* shift, float* y) const;
  void backward(const float* x, const float* scale, const float* y_gradient, Gradients gradients) const;
};

}  // namespace sonoflow::kernels
