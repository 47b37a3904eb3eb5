// Where a kernel's taps fall in an image, for the algorithms that read the image in place.
#pragma once

#include <span>
#include <vector>

#include "nodes/kernels/convolution/convolution.hpp"

namespace sonoflow::kernels {

/// A convolution's input with its zeros around it, in the input's own order of axes. The value under one tap of one
/// output pixel is at the sum of the pixel's offset and the tap's.
class PaddedImage {
 public:
  PaddedImage(Host host, const ConvolutionShape& shape);

  /// The image with its padding. It lasts until the next call; an image that needs no padding is not copied.
  const float* padded(const float* image);

  /// Zeros for a gradient to be added to. `crop` then leaves the sums in `image`.
  float* zeros_for(float* image);
  void crop(float* image) const;

  Index channel_offset(Index channel) const { return channel * channel_step_; }
  /// For the first `channels` channels, as [channel][row][column], which is the order of the weights.
  std::vector<Index> tap_offsets(Index channels) const;
  /// For consecutive output pixels from `first` on.
  void fill_pixel_offsets(Index first, std::span<Index> offsets) const;

 private:
  /// Calls body(position in the image, position in the padded image, count) for each run of the image's values.
  template <class Body>
  void for_each_run(const Body& body) const;

  ConvolutionShape shape_;
  Index row_step_, column_step_, channel_step_, size_;
  Scratch<float> values_;  // unused if there is no padding
};

}  // namespace sonoflow::kernels
