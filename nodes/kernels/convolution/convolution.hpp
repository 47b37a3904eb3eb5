// The convolution in one or two dimensions, and its gradients. It chooses its algorithm from the shape and the use:
//
//   Winograd's tiles   3 x 3, 3 x 1 and 5 x 1 with stride 1, or 5 x 5 if frozen, on channels that fill whole vectors
//   depthwise          a filter for each channel
//   oneDNN             any other frozen convolution; with stride 1, narrow groups and weights too large for the cache
//   indirect           the rest
#pragma once

#include <memory>

#include "nodes/kernels/product/layer_weights.hpp"
#include "nodes/kernels/product/precision.hpp"

namespace sonoflow::kernels {

/// How the kernel moves along one axis of the input.
struct ConvolutionAxis {
  Index size;
  Index taps = 1, stride = 1;
  Index padding = 0;        // zeros on each side; less than the span
  Index dilation = 1;       // steps from one tap to the next
  Index extra_padding = 0;  // more zeros at the end, or fewer if negative

  Index span() const { return (taps - 1) * dilation + 1; }
  Index padded_size() const { return size + 2 * padding + extra_padding; }
  Index output_size() const { return (padded_size() - span()) / stride + 1; }
};

/// Of one image. Images are [row][column][channel]; in one dimension, they have a single column.
struct ConvolutionShape {
  ConvolutionAxis rows, columns;
  Index inputs, outputs;  // channels
  Index groups = 1;
  bool channels_last = true;  // otherwise the input is [channel][column][row], as a spectrogram is

  Index input_size() const { return rows.size * columns.size * inputs; }
  Index output_size() const { return rows.output_size() * columns.output_size() * outputs; }
  /// The weights of one output channel.
  Index depth() const { return inputs / groups * rows.taps * columns.taps; }
  Index weight_count() const { return depth() * outputs; }
};

enum class ConvolutionUse : std::uint8_t {
  frozen,   // `forward` on one size of image; slow to prepare, and each call spreads over the threads
  forward,  // `forward` on any number of rows; quick to prepare
  backward  // `backward` on one size of image; quick to prepare
};

/// What follows the sums and the bias, in this order, while the values are still in cache.
struct ConvolutionOptions {
  ConvolutionUse use;
  bool residual = false;  // add a second image; only if frozen
  bool relu = false;
  bool pool = false;                     // 2 x 2 max pooling, where a last, short window counts; see `can_pool`
  Precision precision = Precision::f32;  // ignored where an algorithm in f32 is faster
};

/// The images of one call. A pointer that is not needed, or a gradient that is not wanted, is null.
struct ConvolutionImages {
  Index count;
  const float* input;
  const float* residual = nullptr;
  float* output = nullptr;
  const float* output_gradient = nullptr;
  float* input_gradient = nullptr;
  float* weight_gradient = nullptr;  // [depth][output], summed over the images
};

class ConvolutionAlgorithm;

/// For one set of weights, of which it keeps its own copy. Any number of threads may use it at once.
/// An image's result does not depend on the other images of its call.
class Convolution {
 public:
  Convolution(Host host, const ConvolutionShape& shape, const LayerWeights& weights, ConvolutionOptions options);

  /// Whether `pool` may be asked for, where there is no residual.
  static bool can_pool(const ConvolutionShape& shape, ConvolutionUse use);

  /// The same weights for images with another number of rows; not if frozen.
  Convolution with_rows(Index rows) const;

  /// Whether the weights are so large, and the images so small, that a call should get many images.
  bool wants_batch() const;

  void forward(Host host, const ConvolutionImages& images) const;
  /// Of the sums alone, without what the options add. It overwrites both gradients.
  void backward(Host host, const ConvolutionImages& images) const;

 private:
  ConvolutionShape shape_;
  std::shared_ptr<const ConvolutionAlgorithm> algorithm_;
};

}  // namespace sonoflow::kernels
