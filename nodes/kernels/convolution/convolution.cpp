#include "nodes/kernels/convolution/convolution.hpp"

#include "nodes/kernels/convolution/algorithms.hpp"
#include "nodes/kernels/product/matmul.hpp"

namespace sonoflow::kernels {
namespace {

/// Whether our own kernels take it: a square of `taps`, padded so that stride 1 keeps the image's size.
bool is_plain_square(const ConvolutionShape& shape, Index taps) {
  const auto fits = [=](const ConvolutionAxis& axis) { return axis.taps == taps && axis.padding == taps / 2; };
  return fits(shape.rows) && fits(shape.columns) && shape.groups == 1 && shape.outputs % widest_vector == 0;
}

bool suits_winograd(const ConvolutionShape& shape, ConvolutionUse use) {
  // Without whole panels, oneDNN is often the faster one on a frozen layer.
  if (use == ConvolutionUse::frozen && shape.outputs % wide_panel != 0) return false;
  const bool has_transforms = is_plain_square(shape, 3) || (use == ConvolutionUse::frozen && is_plain_square(shape, 5));
  return has_transforms && shape.rows.stride == 1 && shape.columns.stride == 1 && shape.channels_last &&
         shape.inputs % widest_vector == 0;
}

MakeConvolutionAlgorithm& choose_algorithm(const ConvolutionShape& shape, ConvolutionUse use) {
  if (suits_winograd(shape, use)) return make_winograd;
  if (use == ConvolutionUse::frozen) return make_direct;
  if (is_plain_square(shape, 3)) return make_patches;
  fail("a convolution that learns must be 3 x 3, with padding 1, one group and a multiple of ", widest_vector,
       " output channels");
}

}  // namespace

Convolution::Convolution(Host host, const ConvolutionShape& shape, const LayerWeights& weights,
                         ConvolutionOptions options)
    : shape_(shape), algorithm_(choose_algorithm(shape, options.use)(host, shape, weights, options)) {}

bool Convolution::can_pool(const ConvolutionShape& shape, ConvolutionUse use) { return suits_winograd(shape, use); }

Convolution Convolution::with_rows(Index rows) const {
  Convolution other = *this;
  other.shape_.rows.size = rows;
  return other;
}

bool Convolution::wants_batch() const { return algorithm_->wants_batch(shape_); }

void Convolution::forward(Host host, const ConvolutionImages& images) const {
  algorithm_->forward(host, shape_, images);
}

void Convolution::backward(Host host, const ConvolutionImages& images) const {
  algorithm_->backward(host, shape_, images);
}

}  // namespace sonoflow::kernels
