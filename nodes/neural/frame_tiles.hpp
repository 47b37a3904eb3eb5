// Tiles of frames, the layout in which convolutions along frequency run.
//
// Such layers have too few channels to fill a vector, but frames are many and independent. So a
// tile is [band][channel][width], with one frame in each of `width` lanes. The taps and channels
// under one output band are then adjacent rows: a ready-made matrix.
#pragma once

#include <sonoflow/tensor.hpp>

namespace sonoflow::kernels {

/// Cuts the frames of a tensor of [outer][channel][band][time] into tiles.
class FrameTiles {
 public:
  FrameTiles(Index outer, Index time);

  Index frames() const { return frames_; }
  Index count() const { return ceil_div(frames_, width_); }
  /// A multiple of 32.
  Index width() const { return width_; }

  /// Lanes past the last frame become zero.
  void pack(Index tile, const float* tensor, Index channels, Index bands, float* packed) const;
  void unpack(Index tile, const float* packed, Index channels, Index bands, float* tensor) const;

 private:
  Index time_, frames_, width_;
};

/// Max pooling over the bands of a tile, by windows that do not overlap. A last, short window counts.
struct BandPooling {
  Index bands, window, padding;
  Index row_size;  // channels * width

  Index pooled_bands() const { return ceil_div(bands + padding, window); }
  Index pooled_size() const { return pooled_bands() * row_size; }

  /// `pooled` may be `tile`.
  void apply(const float* tile, float* pooled) const;
  /// Each window's gradient goes to its first maximum. `out` may be `tile`.
  void gradient(const float* tile, const float* pooled_gradient, float* out) const;
};

}  // namespace sonoflow::kernels
