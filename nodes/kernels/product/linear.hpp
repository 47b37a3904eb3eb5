// The linear layer y = x * weights + bias, where x is [rows][inputs].
//
// Its work is cut into parallel pieces that the shapes alone decide, so the threads do not change a bit.
#pragma once

#include <memory>
#include <vector>

#include "nodes/kernels/product/layer_weights.hpp"
#include "nodes/kernels/product/precision.hpp"

namespace sonoflow::kernels {

/// For weights that may change from call to call. They are [inputs][outputs]. A bias and its gradient may be null.
struct Linear {
  Index inputs, outputs;
  Precision precision = Precision::f32;

  /// Null where not wanted. The input's is overwritten; the other two come together and are added to.
  struct Gradients {
    float *input, *weights, *bias;
  };

  void forward(Host host, Index rows, const float* x, const float* weights, const float* bias, float* y) const;
  void backward(Host host, Index rows, const float* x, const float* weights, const float* y_gradient,
                Gradients gradients) const;
};

/// For weights that are final: it lays them out once, as oneDNN's matmul primitive wants them. oneDNN compiles a
/// kernel for each new number of rows. In f32, Linear is as fast for layers up to the GRU's 4096 x 720.
class PackedLinear {
 public:
  struct Options {
    Precision precision = Precision::f32;
    bool relu = false;
  };

  PackedLinear(Host host, const LayerWeights& weights, Options options);

  void forward(Host host, Index rows, const float* x, float* y) const;

 private:
  class Piece;

  Index inputs_, outputs_, outputs_per_piece_;
  Precision precision_;
  std::vector<std::shared_ptr<const Piece>> pieces_;
};

}  // namespace sonoflow::kernels
