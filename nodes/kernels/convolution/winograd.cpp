#include "nodes/kernels/convolution/winograd.hpp"

#include "nodes/kernels/product/matmul.hpp"
#include "nodes/kernels/vector/transpose.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/kernels/convolution/winograd.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/convolution/winograd-inl.hpp"
#include "nodes/kernels/product/thin_product-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

struct Kernels {
  decltype(&transform_weights<4>) weights;
  decltype(&transform_input<4>) input;
  decltype(&transform_output<4>) output;
  Index positions;
};

template <int M, int Taps>
constexpr Kernels kernels_for{transform_weights<M, Taps>, transform_input<M, Taps>, transform_output<M, Taps>,
                              Index{M + Taps - 1} * (M + Taps - 1)};

const Kernels& kernels_of(const Shape& shape, Index tile) {
  return shape.taps == 5 ? kernels_for<4, 5> : tile == 4 ? kernels_for<4, 3> : kernels_for<6, 3>;
}

void prepare_panel(Shape shape, Index tile, const float* taps, const float* gains, Index panel, float* out) {
  kernels_of(shape, tile).weights(taps, gains, shape.inputs, panel, out);
}

/// Tiles [first, first + count), from start to finish.
void convolve_block(Host host, Shape shape, Index tile, Index panel, const float* weights, const float* bias,
                    Index first, Index count, const float* input, const float* residual, float* output) {
  const Kernels& kernels = kernels_of(shape, tile);
  // The extra cache line keeps a tile's positions out of each other's cache sets.
  const Index input_stride = count * shape.inputs + 16, product_stride = count * panel + 16;
  const auto inputs = host.scratch(kernels.positions * input_stride),
             products = host.scratch(kernels.positions * product_stride);
  for (Index i = 0; i < count; ++i) kernels.input(shape, input, first + i, &inputs[i * shape.inputs], input_stride);
  for (Index channel = 0; channel < shape.outputs; channel += panel) {
    for (Index position = 0; position < kernels.positions; ++position, weights += shape.inputs * panel) {
      thin_product<false, true>({count, panel, shape.inputs}, {&inputs[position * input_stride], shape.inputs}, weights,
                                &products[position * product_stride]);
    }
    for (Index i = 0; i < count; ++i) {
      kernels.output(shape, &products[i * panel], product_stride, first + i, panel, bias + channel,
                     residual != nullptr ? residual + channel : nullptr, output + channel);
    }
  }
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

WinogradConvolution::WinogradConvolution(Host host, const Shape& shape, const float* weights, const float* gains,
                                         const float* bias)
    : shape_(shape),
      // On small maps, large tiles hang over the edge.
      tile_(shape.taps == 3 && std::min(shape.rows, shape.columns) >= 48 ? 6 : 4),
      weights_(host.scratch(weight_count())),
      bias_(bias, bias + shape.outputs) {
  const Index taps_per_panel = panel_size * shape.inputs * shape.taps * shape.taps;
  host.parallel_for(shape.outputs / panel_size, [&](Index panel) {
    const auto taps = host.scratch(taps_per_panel);
    transpose(weights + panel * taps_per_panel, {1, panel_size, taps_per_panel / panel_size}, taps.get());
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(prepare_panel)
    (shape, tile_, taps.get(), gains + panel * panel_size, panel_size,
     &weights_[panel * positions() * shape.inputs * panel_size]);
  });
}

bool WinogradConvolution::wants_batch() const { return tiles_per_image() < 64 && weight_count() > Index{1} << 20; }

void WinogradConvolution::operator()(Host host, Index images, const float* input, const float* residual,
                                     float* output) const {
  // Small weights stay in cache, so small blocks keep the tiles there too. Large ones are read once a block.
  const Index most = weight_count() <= Index{1} << 20 ? 24 : 132;
  const Index tiles = images * tiles_per_image(), blocks = ceil_div(tiles, most);
  host.parallel_for(blocks, [&](Index block) {
    const auto start = [&](Index i) {
      return std::min(i * ceil_div(tiles, wide_product_rows) / blocks * wide_product_rows, tiles);
    };
    const Index first = start(block), count = start(block + 1) - first;
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(convolve_block)
    (host, shape_, tile_, panel_size, weights_.get(), bias_.data(), first, count, input, residual, output);
  });
}

}  // namespace sonoflow::kernels
#endif
