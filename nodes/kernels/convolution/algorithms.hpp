// The algorithms that Convolution chooses from. Nodes use convolution.hpp instead.
#pragma once

#include "nodes/kernels/convolution/convolution.hpp"

namespace sonoflow::kernels {

/// The output channels that Winograd's method computes together, where their number is a multiple of this.
inline constexpr Index wide_panel = 64;

/// Whether the kernel has these taps, next to one another, and is padded so that the image keeps its size.
inline bool is_plain(const ConvolutionShape& shape, Index row_taps, Index column_taps) {
  const auto fits = [](const ConvolutionAxis& axis, Index taps) {
    return axis.taps == taps && axis.padding == taps / 2 && axis.extra_padding == 0 && axis.stride == 1 &&
           axis.dilation == 1;
  };
  return fits(shape.rows, row_taps) && fits(shape.columns, column_taps);
}

/// Holds a layer's weights in its own layout. The methods are those of Convolution.
class ConvolutionAlgorithm {
 public:
  virtual ~ConvolutionAlgorithm() = default;

  virtual bool wants_batch(const ConvolutionShape& /*shape*/) const { return false; }
  virtual void forward(Host host, const ConvolutionShape& shape, const ConvolutionImages& images) const = 0;
  virtual void backward(Host host, const ConvolutionShape& shape, const ConvolutionImages& images) const = 0;
};

using MakeConvolutionAlgorithm = std::shared_ptr<const ConvolutionAlgorithm>(Host host, const ConvolutionShape& shape,
                                                                             const LayerWeights& weights,
                                                                             ConvolutionOptions options);

MakeConvolutionAlgorithm make_winograd, make_depthwise, make_onednn, make_indirect;

/// False if oneDNN has only its reference code for the shape on this CPU.
bool onednn_has_kernels(const ConvolutionShape& shape, ConvolutionUse use);

}  // namespace sonoflow::kernels
