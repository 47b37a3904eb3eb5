// 3 x 3 or 5 x 5 convolution with stride 1 that keeps the map's size, by Winograd's method.
//
// With 3 x 3, a tile of m x m outputs takes (m + 2)^2 multiplications for each pair of channels, not 9 m^2: a
// quarter for m = 4 and a fifth for m = 6. Each of the (m + 2)^2 is a matrix product over many tiles.
#pragma once

#include <sonoflow/host.hpp>

namespace sonoflow::kernels {

/// Images are [image][row][column][channel].
class WinogradConvolution {
 public:
  struct Shape {
    Index rows, columns, inputs, outputs;
    bool relu = false;
    bool pool = false;  // follow with 2 x 2 max pooling; rows and columns must be even
    Index taps = 3;
  };

  static bool suits(Index inputs, Index outputs) { return inputs % 16 == 0 && outputs % panel_size == 0; }

  /// `weights` are [output][input][row][column]; each output's are multiplied by its gain.
  WinogradConvolution(Host host, const Shape& shape, const float* weights, const float* gains, const float* bias);

  /// `residual`, unless null, is added before the ReLU.
  void operator()(Host host, Index images, const float* input, const float* residual, float* output) const;

  /// Whether one image has too few tiles to repay reading the weights.
  bool wants_batch() const;

 private:
  static constexpr Index panel_size = 64;  // outputs that are computed together

  Index tiles_per_image() const { return ceil_div(shape_.rows, tile_) * ceil_div(shape_.columns, tile_); }
  Index positions() const { return (tile_ + shape_.taps - 1) * (tile_ + shape_.taps - 1); }
  Index weight_count() const { return positions() * shape_.inputs * shape_.outputs; }

  Shape shape_;
  Index tile_;
  Scratch<float> weights_;  // [panel][position][input][output in the panel]
  std::vector<float> bias_;
};

}  // namespace sonoflow::kernels
