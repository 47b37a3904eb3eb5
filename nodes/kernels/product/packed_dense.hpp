// A dense layer with fixed weights, laid out once as oneDNN's matmul wants them.
#pragma once

#include "nodes/kernels/product/primitives.hpp"

namespace sonoflow::kernels {

class PackedDense {
 public:
  struct Shape {
    Index inputs, outputs;
    bool relu = false;
    bool bf16 = false;  // of the input and weights; sums and the output are float
  };

  /// `weights` are [output][input]; each output's are multiplied by its gain.
  PackedDense(Host host, const Shape& shape, const float* weights, const float* gains, const float* bias);

  /// `input` is [row][input], in float or bf16 as the shape says.
  void operator()(Host host, Index rows, const void* input, float* output) const;

 private:
  dnnl::matmul::primitive_desc describe(Index rows) const;

  Shape shape_;
  dnnl::memory::desc weight_layout_;
  Scratch<std::byte> weights_{nullptr, nullptr};
  std::vector<float> bias_;
};

}  // namespace sonoflow::kernels
