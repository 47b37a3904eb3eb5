// 3 x 3 convolution with padding 1 and weights that change, and its gradients.
//
// Where it can, it works on Winograd's tiles of 4 x 4 outputs in both directions: the backward pass is
// the transpose of the forward one, step by step. Otherwise it multiplies gathered patches.
#pragma once

#include <atomic>
#include <memory>
#include <sonoflow/host.hpp>
#include <vector>

namespace sonoflow::kernels {

/// Weights are [input][3][3][output], and outputs [image][row][column][channel].
struct ConvolutionShape {
  Index rows, columns, inputs, outputs;  // outputs are a multiple of 16
  Index stride = 1;
  bool channels_last = true;  // else an input image is [channel][column][row]

  Index output_rows() const { return ceil_div(rows, stride); }
  Index output_columns() const { return ceil_div(columns, stride); }
  Index input_size() const { return rows * columns * inputs; }
  Index output_size() const { return output_rows() * output_columns() * outputs; }
  Index weight_count() const { return inputs * 9 * outputs; }
};

/// For one set of weights. Its methods run on the calling thread, and threads may share it.
class TrainableConvolution {
 public:
  /// `backward` prepares it for gradients too.
  TrainableConvolution(Host host, const ConvolutionShape& shape, const float* weights, bool backward);

  /// Outside training the weights seldom change, and transforming them costs more than a short clip does.
  class Memory {
   public:
    /// For shapes that differ only in their rows.
    TrainableConvolution forward_for(Host host, const ConvolutionShape& shape, const float* weights) const;

   private:
    struct Kept {
      std::vector<float> weights;
      std::shared_ptr<float[]> transformed;
    };
    mutable std::atomic<std::shared_ptr<const Kept>> kept_;
  };

  /// How many images a call should get, to repay reading the weights.
  static Index images_per_piece(const ConvolutionShape& shape);

  void forward(Index images, const float* input, float* output) const;
  /// Overwrites both gradients. Either may be null.
  void backward(Index images, const float* input, const float* output_gradient, float* input_gradient,
                float* weight_gradient) const;

 private:
  TrainableConvolution(Host host, const ConvolutionShape& shape, std::shared_ptr<float[]> transformed)
      : host_(host), shape_(shape), transformed_(std::move(transformed)) {}

  Host host_;
  ConvolutionShape shape_;
  const float* weights_ = nullptr;
  std::shared_ptr<float[]> transformed_;  // [position][input][output] or, for `backward`, [position][output][input]
};

}  // namespace sonoflow::kernels
