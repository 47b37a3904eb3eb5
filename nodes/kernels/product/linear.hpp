// y = x * weights + bias, and its gradients, in parallel pieces that the shapes alone decide.
#pragma once

#include <sonoflow/host.hpp>

namespace sonoflow::kernels {

/// x is [rows][inputs] and the weights are [inputs][outputs].
struct Linear {
  Index inputs, outputs;
  bool bf16 = false;  // the factors are rounded to it; sums stay float

  /// Null where not wanted. The input's is overwritten; the other two come together and are added to.
  struct Gradients {
    float *input, *weights, *bias;
  };

  void forward(Host host, Index rows, const float* x, const float* weights, const float* bias, float* y) const;
  void backward(Host host, Index rows, const float* x, const float* weights, const float* y_gradient,
                Gradients gradients) const;
};

}  // namespace sonoflow::kernels
