// Convolution along the bands of one tile of frames (see frame_tiles.hpp).
#pragma once

#include <sonoflow/spec.hpp>

namespace sonoflow::kernels {

/// Weights are [output channel][tap][input channel]. Each output band is one matrix product.
struct BandConvolution {
  Index bands, input_channels, output_channels, taps, padding;
  Index width = 0;

  BandConvolution with_width(Index frames) const {
    return {bands, input_channels, output_channels, taps, padding, frames};
  }
  Index output_bands() const { return bands + 2 * padding - taps + 1; }
  Index weight_count() const { return output_channels * taps * input_channels; }
  Index input_size() const { return bands * input_channels * width; }
  Index output_size() const { return output_bands() * output_channels * width; }

  void apply(const float* weights, const float* input, float* output) const;
  void add_weight_gradient(const float* input, const float* output_gradient, float* weight_gradient) const;

  /// The convolution that takes an output's gradient to the input's; writes its weights.
  BandConvolution adjoint(const float* weights, float* adjoint_weights) const;
};

}  // namespace sonoflow::kernels
