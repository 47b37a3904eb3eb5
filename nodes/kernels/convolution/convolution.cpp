#include "nodes/kernels/convolution/convolution.hpp"

#include "nodes/kernels/convolution/algorithms.hpp"
#include "nodes/kernels/product/matmul.hpp"

namespace sonoflow::kernels {
namespace {

bool suits_winograd(const ConvolutionShape& shape, ConvolutionUse use) {
  const bool frozen = use == ConvolutionUse::frozen;
  // Without whole panels, oneDNN is often the faster one on a frozen layer.
  if (frozen && shape.outputs % wide_panel != 0) return false;
  if (shape.inputs % widest_vector != 0 || shape.outputs % widest_vector != 0) return false;
  if (!shape.channels_last || shape.groups != 1) return false;
  return is_plain(shape, 3, 3) || is_plain(shape, 3, 1) || is_plain(shape, 5, 1) || (frozen && is_plain(shape, 5, 5));
}

/// Measured against the indirect product, on two dozen layers. With a stride, with dilation, or with groups of one or
/// two channels, oneDNN was seldom faster and often much slower.
bool suits_onednn(const ConvolutionShape& shape, ConvolutionUse use) {
  constexpr Index least_uncached_weights = 1 << 18, least_group = 4;
  const auto skips = [](const ConvolutionAxis& axis) { return axis.stride > 1 || axis.dilation > 1; };
  if (!shape.channels_last || skips(shape.rows) || skips(shape.columns)) return false;
  const Index group = std::min(shape.inputs, shape.outputs) / shape.groups;
  const bool wastes_lanes = shape.groups > 1 && group >= least_group && group < widest_vector;
  return (wastes_lanes || shape.weight_count() >= least_uncached_weights) && onednn_has_kernels(shape, use);
}

MakeConvolutionAlgorithm& choose_algorithm(const ConvolutionShape& shape, ConvolutionUse use) {
  if (suits_winograd(shape, use)) return make_winograd;
  if (use == ConvolutionUse::frozen) return make_onednn;
  if (shape.channels_last && shape.groups == shape.inputs && shape.groups == shape.outputs) return make_depthwise;
  return suits_onednn(shape, use) ? make_onednn : make_indirect;
}

}  // namespace

Convolution::Convolution(Host host, const ConvolutionShape& shape, const LayerWeights& weights,
                         ConvolutionOptions options)
    : shape_(shape), algorithm_(choose_algorithm(shape, options.use)(host, shape, weights, options)) {}

bool Convolution::can_pool(const ConvolutionShape& shape, ConvolutionUse use) {
  return suits_winograd(shape, use) && shape.columns.taps > 1;
}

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
