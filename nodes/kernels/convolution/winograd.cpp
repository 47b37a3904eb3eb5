// A convolution of 3 or 5 taps on one or both axes, with stride 1, that keeps the image's size, by Winograd's method.
//
// The weights, and each tile of the input, are transformed into values at (m + 2)^2 positions. A tile of m x m outputs
// of a 3 x 3 kernel then takes one multiplication at each position for each pair of channels, not 9 m^2 in all: a
// quarter for m = 4 and a fifth for m = 6. Over many tiles, each position is a matrix product.
//
// The backward pass is the transpose of the forward one, step by step.
#include <algorithm>

#include "nodes/kernels/convolution/algorithms.hpp"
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

// These were measured on VGG16, ResNet-50 and compact-cnn.
constexpr Index least_side_for_tile_6 = 48;     // on smaller images, large tiles hang over the edge
constexpr Index most_cached_weights = 1 << 20;  // after the transform
constexpr Index cached_block = 24;              // tiles, so that their values stay in cache beside the weights
constexpr Index streamed_block = 132;           // tiles, to repay reading larger weights once for each block
constexpr Index tiles_to_repay_weights = 64;

using SquareTile = Tile<Transforms<4>, Transforms<4>>;

/// The transforms for one size of tile and kernel. Those for gradients are null in a tiling for frozen layers.
struct Tiling {
  Index height, width, positions;
  decltype(&SquareTile::transform_weights) weights;
  decltype(&SquareTile::transform_input) input;
  decltype(&SquareTile::transform_output) output;
  decltype(&SquareTile::spread_gradient) spread_gradient = nullptr;
  decltype(&SquareTile::add_input_gradient) add_input_gradient = nullptr;
  decltype(&SquareTile::gather_weights) gather_weights = nullptr;
};

template <class T>
Tiling frozen_tiling() {
  return {.height = T::height,
          .width = T::width,
          .positions = T::positions,
          .weights = T::transform_weights,
          .input = T::transform_input,
          .output = T::transform_output};
}

template <class T>
Tiling learning_tiling() {
  Tiling tiling = frozen_tiling<T>();
  tiling.spread_gradient = T::spread_gradient;
  tiling.add_input_gradient = T::add_input_gradient;
  tiling.gather_weights = T::gather_weights;
  return tiling;
}

Tiling choose_tiling(const ConvolutionShape& shape, ConvolutionUse use) {
  if (shape.columns.taps == 1) {
    if (shape.rows.taps == 5) return learning_tiling<Tile<Transforms<4, 5>, NoTransforms>>();
    return learning_tiling<Tile<Transforms<6>, NoTransforms>>();
  }
  if (shape.rows.taps == 5) return frozen_tiling<Tile<Transforms<4, 5>, Transforms<4, 5>>>();
  const bool is_large = std::min(shape.rows.size, shape.columns.size) >= least_side_for_tile_6;
  if (use == ConvolutionUse::frozen && is_large) return frozen_tiling<Tile<Transforms<6>, Transforms<6>>>();
  return learning_tiling<SquareTile>();
}

/// Cuts a call's tiles into blocks of about equal size, each but the last a multiple of `step`.
struct Blocks {
  Index tiles, count, step;

  Index start(Index block) const { return std::min(block * ceil_div(tiles, step) / count * step, tiles); }
  Index size(Index block) const { return start(block + 1) - start(block); }
  Index largest() const { return ceil_div(ceil_div(tiles, step), count) * step; }
};

/// A block's values, as [position][tile][channel].
struct AtPositions {
  // The extra cache line keeps a tile's positions out of each other's cache sets.
  AtPositions(Host host, Index positions, Index tiles, Index channels)
      : channels(channels), stride(tiles * channels + widest_vector), values(host.scratch(positions * stride)) {}

  float* tile(Index i) const { return &values[i * channels]; }
  float* position(Index i) const { return &values[i * stride]; }

  Index channels, stride;
  Scratch<float> values;
};

class Winograd final : public ConvolutionAlgorithm {
 public:
  Winograd(Host host, const ConvolutionShape& shape, const LayerWeights& weights, ConvolutionOptions options)
      : options_(options),
        tiling_(choose_tiling(shape, options.use)),
        wide_(options.use != ConvolutionUse::backward && shape.outputs % wide_panel == 0),
        panel_(wide_ ? wide_panel : shape.outputs),
        weight_count_(tiling_.positions * shape.inputs * shape.outputs),
        weights_(host.scratch(weight_count_)),
        bias_(weights.bias) {
    host.parallel_pieces(shape.outputs, panel_, [&](Index first, Index count) {
      const auto taps = host.scratch(shape.depth() * count);
      weights.copy_outputs(first, count, taps.get());
      tiling_.weights(taps.get(), shape.inputs, count, &weights_[first * tiling_.positions * shape.inputs]);
    });
    if (options.use == ConvolutionUse::backward) {
      Scratch<float> turned = host.scratch(weight_count_);
      transpose(weights_.get(), {tiling_.positions, shape.inputs, shape.outputs}, turned.get());
      weights_ = std::move(turned);
    }
  }

  bool wants_batch(const ConvolutionShape& shape) const override {
    return weight_count_ > most_cached_weights && tiles_per_image(shape) < tiles_to_repay_weights;
  }

  void forward(Host host, const ConvolutionShape& shape, const ConvolutionImages& images) const override {
    const Blocks blocks = blocks_of(shape, images.count);
    const auto convolve = [&](Index first_block, Index end_block) {
      const AtPositions inputs(host, tiling_.positions, blocks.largest(), shape.inputs);
      const AtPositions products(host, tiling_.positions, blocks.largest(), panel_);
      for (Index block = first_block; block < end_block; ++block)
        forward_block(tiled(shape), images, blocks.start(block), blocks.size(block), inputs, products);
    };
    if (options_.use == ConvolutionUse::frozen) {
      host.parallel_for(blocks.count, [&](Index block) { convolve(block, block + 1); });
    } else {
      convolve(0, blocks.count);
    }
  }

  void backward(Host host, const ConvolutionShape& shape, const ConvolutionImages& images) const override {
    const Blocks blocks = blocks_of(shape, images.count);
    const AtPositions inputs(host, tiling_.positions, blocks.largest(), shape.inputs);
    const AtPositions slopes(host, tiling_.positions, blocks.largest(), shape.outputs);
    const auto sums = host.scratch(weight_count_);  // the gradient of the transformed weights
    if (images.input_gradient != nullptr) std::fill_n(images.input_gradient, images.count * shape.input_size(), 0.0F);
    for (Index block = 0; block < blocks.count; ++block)
      backward_block(tiled(shape), images, blocks.start(block), blocks.size(block), inputs, slopes, sums.get());
    if (images.weight_gradient != nullptr) tiling_.gather_weights(tiled(shape), sums.get(), images.weight_gradient);
  }

 private:
  Shape tiled(const ConvolutionShape& shape) const {
    return {.rows = shape.rows.size,
            .columns = shape.columns.size,
            .inputs = shape.inputs,
            .outputs = shape.outputs,
            .relu = options_.relu,
            .pool = options_.pool};
  }

  Index tiles_per_image(const ConvolutionShape& shape) const {
    return ceil_div(shape.rows.size, tiling_.height) * ceil_div(shape.columns.size, tiling_.width);
  }

  Blocks blocks_of(const ConvolutionShape& shape, Index images) const {
    const Index tiles = images * tiles_per_image(shape);
    const Index most = wide_ && weight_count_ > most_cached_weights ? streamed_block : cached_block;
    return {.tiles = tiles, .count = ceil_div(tiles, most), .step = wide_ ? wide_product_rows : thin_product_rows};
  }

  /// Takes tiles [first, first + count) from the input to the output.
  void forward_block(const Shape& shape, const ConvolutionImages& images, Index first, Index count,
                     const AtPositions& inputs, const AtPositions& products) const {
    const auto multiply = wide_ ? thin_product<Store::assign, true> : thin_product<Store::assign>;
    for (Index i = 0; i < count; ++i) tiling_.input(shape, images.input, first + i, inputs.tile(i), inputs.stride);
    const float* weights = weights_.get();
    for (Index channel = 0; channel < shape.outputs; channel += panel_) {
      for (Index position = 0; position < tiling_.positions; ++position) {
        multiply({count, panel_, shape.inputs}, {inputs.position(position), shape.inputs}, weights,
                 products.position(position));
        weights += shape.inputs * panel_;
      }
      const float* residual = images.residual != nullptr ? images.residual + channel : nullptr;
      for (Index i = 0; i < count; ++i) {
        tiling_.output(shape, products.tile(i), products.stride, first + i, panel_, &bias_[channel], residual,
                       images.output + channel);
      }
    }
  }

  /// Adds what tiles [first, first + count) contribute to the input's gradient and to `sums`, which tile 0 starts.
  void backward_block(const Shape& shape, const ConvolutionImages& images, Index first, Index count,
                      const AtPositions& inputs, const AtPositions& slopes, float* sums) const {
    const bool wants_weights = images.weight_gradient != nullptr;
    const bool wants_input = images.input_gradient != nullptr;
    const auto add_to_sums = first == 0 ? thin_product<Store::assign> : thin_product<Store::add>;
    for (Index i = 0; i < count; ++i) {
      tiling_.spread_gradient(shape, images.output_gradient, first + i, slopes.tile(i), slopes.stride);
      if (wants_weights) tiling_.input(shape, images.input, first + i, inputs.tile(i), inputs.stride);
    }
    for (Index position = 0; position < tiling_.positions; ++position) {
      const Index matrix = position * shape.inputs * shape.outputs;
      if (wants_weights) {
        add_to_sums({shape.inputs, shape.outputs, count}, transposed(inputs.position(position), shape.inputs),
                    slopes.position(position), sums + matrix);
      }
      if (wants_input) {  // the inputs' values have been used, so their gradient takes their place
        thin_product<Store::assign>({count, shape.inputs, shape.outputs}, {slopes.position(position), shape.outputs},
                                    &weights_[matrix], inputs.position(position));
      }
    }
    if (!wants_input) return;
    for (Index i = 0; i < count; ++i)
      tiling_.add_input_gradient(shape, inputs.tile(i), inputs.stride, first + i, images.input_gradient);
  }

  ConvolutionOptions options_;
  Tiling tiling_;
  bool wide_;
  Index panel_;  // outputs that are computed together
  Index weight_count_;
  Scratch<float> weights_;  // [panel][position][input][output in it]; for `backward`, [position][output][input]
  std::vector<float> bias_;
};

std::shared_ptr<const ConvolutionAlgorithm> new_winograd(Host host, const ConvolutionShape& shape,
                                                         const LayerWeights& weights, ConvolutionOptions options) {
  return std::make_shared<Winograd>(host, shape, weights, options);
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

std::shared_ptr<const ConvolutionAlgorithm> make_winograd(Host host, const ConvolutionShape& shape,
                                                          const LayerWeights& weights, ConvolutionOptions options) {
  HWY_EXPORT(new_winograd);
  return HWY_DYNAMIC_DISPATCH(new_winograd)(host, shape, weights, options);
}

}  // namespace sonoflow::kernels
#endif
