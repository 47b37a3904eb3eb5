#include "nodes/kernels/winograd.hpp"

#include "nodes/kernels/matmul.hpp"
#include "nodes/kernels/transpose.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/kernels/winograd.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/winograd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

void prepare_panel(Index tile, const float* taps, const float* gains, Index inputs, Index panel, float* out) {
  (tile == 4 ? transform_weights<4> : transform_weights<6>)(taps, gains, inputs, panel, out);
}

/// Tiles [first, first + count), from start to finish.
void convolve_block(Host host, Shape shape, Index tile, Index panel, const float* weights, const float* bias,
                    Index first, Index count, const float* input, const float* residual, float* output) {
  // The extra cache line keeps a tile's positions out of each other's cache sets.
  const Index positions = (tile + 2) * (tile + 2), input_stride = count * shape.inputs + 16,
              product_stride = count * panel + 16;
  const auto inputs = host.scratch(positions * input_stride), products = host.scratch(positions * product_stride);
  for (Index i = 0; i < count; ++i) {
    (tile == 4 ? transform_input<4> : transform_input<6>)(shape, input, first + i, &inputs[i * shape.inputs],
                                                          input_stride);
  }
  for (Index channel = 0; channel < shape.outputs; channel += panel) {
    for (Index position = 0; position < positions; ++position, weights += shape.inputs * panel) {
      Matmul{count, panel, shape.inputs}.assign({&inputs[position * input_stride], shape.inputs}, {weights, panel},
                                                &products[position * product_stride], panel);
    }
    for (Index i = 0; i < count; ++i) {
      (tile == 4 ? transform_output<4>
                 : transform_output<6>)(shape, &products[i * panel], product_stride, first + i, panel, bias + channel,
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
      tile_(std::min(shape.rows, shape.columns) >= 48 ? 6 : 4),  // on small maps, large tiles hang over the edge
      panel_(shape.outputs % 128 == 0 ? 128 : 64),
      weights_(host.scratch(weight_count())),
      bias_(bias, bias + shape.outputs) {
  const Index taps_per_panel = panel_ * shape.inputs * 9;
  host.parallel_for(shape.outputs / panel_, [&](Index panel) {
    const auto taps = host.scratch(taps_per_panel);
    transpose(weights + panel * taps_per_panel, {1, panel_, shape.inputs * 9}, taps.get());
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(prepare_panel)
    (tile_, taps.get(), gains + panel * panel_, shape.inputs, panel_,
     &weights_[panel * positions() * shape.inputs * panel_]);
  });
}

bool WinogradConvolution::wants_batch() const { return tiles_per_image() < 64 && weight_count() > Index{1} << 20; }

void WinogradConvolution::operator()(Host host, Index images, const float* input, const float* residual,
                                     float* output) const {
  // Small weights stay in cache, so small blocks keep the tiles there too. Large ones are read once a block.
  const Index most = weight_count() <= Index{1} << 20 ? 24 : 128;
  const Index tiles = images * tiles_per_image(), blocks = ceil_div(tiles, most);
  host.parallel_for(blocks, [&](Index block) {
    const Index first = block * tiles / blocks, count = (block + 1) * tiles / blocks - first;
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(convolve_block)
    (host, shape_, tile_, panel_, weights_.get(), bias_.data(), first, count, input, residual, output);
  });
}

}  // namespace sonoflow::kernels
#endif
