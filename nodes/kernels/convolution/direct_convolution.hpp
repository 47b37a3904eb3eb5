// Any 2-D convolution with fixed weights, by oneDNN.
#pragma once

#include "nodes/kernels/product/primitives.hpp"

namespace sonoflow::kernels {

/// On one image of [row][column][channel].
class DirectConvolution {
 public:
  struct Shape {
    Index rows, columns, inputs, outputs;
    Index kernel = 1, stride = 1, padding = 0, groups = 1;
    bool relu = false;
    bool residual = false;  // a second image is added before the ReLU
    bool bf16 = false;      // of the input and weights; sums and the output are float
  };

  /// `weights` are [output][input of its group][row][column]; each output's are multiplied by its gain.
  DirectConvolution(Host host, const Shape& shape, const float* weights, const float* gains, const float* bias);

  /// `input` is float or bf16, as the shape says.
  void operator()(Host host, const void* input, const float* residual, float* output) const;

 private:
  Primitive primitive_;
  Scratch<std::byte> weights_{nullptr, nullptr};
  std::vector<float> bias_;
};

}  // namespace sonoflow::kernels
