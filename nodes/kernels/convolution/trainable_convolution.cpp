#include "nodes/kernels/convolution/trainable_convolution.hpp"

#include <cstring>
#include <utility>
#include <vector>

#include "nodes/kernels/product/matmul.hpp"
#include "nodes/kernels/vector/transpose.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/kernels/convolution/trainable_convolution.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/convolution/winograd-inl.hpp"
#include "nodes/kernels/product/thin_product-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

constexpr int side = 4, span = side + 2, positions = span * span;
constexpr Index most_tiles = 24;  // in a block, so that its values at all positions stay in cache
using Tiles = Transforms<side>;

/// Calls body(first tile, count) for blocks of even size.
template <class Body>
void for_each_tile_block(const Shape& shape, Index images, const Body& body) {
  const Index tiles = images * ceil_div(shape.rows, side) * ceil_div(shape.columns, side);
  const Index size = ceil_div(ceil_div(tiles, ceil_div(tiles, most_tiles)), 4) * 4;
  for (Index first = 0; first < tiles; first += size) body(first, HWY_MIN(size, tiles - first));
}

/// A block's values, as [position][tile][channel].
struct AtPositions {
  // The extra cache line keeps a tile's positions out of each other's cache sets.
  AtPositions(Host host, Index channels)
      : channels(channels), stride(most_tiles * channels + 16), values(host.scratch(positions * stride)) {}

  float* tile(Index i) const { return &values[i * channels]; }
  float* position(Index i) const { return &values[i * stride]; }

  Index channels, stride;
  Scratch<float> values;
};

void spread_weights(Shape shape, const float* weights, float* out) {
  const std::vector<float> ones(shape.outputs, 1);
  transform_weights<side>(weights, ones.data(), shape.inputs, shape.outputs, out);
}

void tiled_forward(Host host, Shape shape, const float* weights, Index images, const float* input, float* output) {
  const AtPositions in(host, shape.inputs), out(host, shape.outputs);
  const auto no_bias = host.zeros(shape.outputs);
  for_each_tile_block(shape, images, [&](Index first, Index count) {
    for (Index i = 0; i < count; ++i) transform_input<side>(shape, input, first + i, in.tile(i), in.stride);
    for (Index p = 0; p < positions; ++p) {
      thin_product<false>({count, shape.outputs, shape.inputs}, {in.position(p), shape.inputs},
                          weights + p * shape.inputs * shape.outputs, out.position(p));
    }
    for (Index i = 0; i < count; ++i)
      transform_output<side>(shape, out.tile(i), out.stride, first + i, shape.outputs, no_bias.get(), nullptr, output);
  });
}

/// The transpose of transform_output.
HWY_FLATTEN void spread_gradient(Shape shape, const float* images, Index tile, float* out, Index stride) {
  const Corner at = corner_of<side>(shape, tile);
  const Index channels = shape.outputs, row_size = shape.columns * channels;
  const float* origin = images + (at.image * shape.rows + at.row) * row_size + at.column * channels;
  for (Index c = 0; c < channels; c += lanes) {
    transform_square<side, span, Tiles::output_transposed>(
        [&](int row, int column) {
          const bool inside = at.row + row < shape.rows && at.column + column < shape.columns;
          return inside ? AllLanes::load(origin + row * row_size + column * channels + c) : zero();
        },
        [&](int row, const Vector* values) { store_row<span>(values, out + row * span * stride + c, stride); });
  }
}

/// The transpose of transform_input. Tiles overlap, so it adds.
HWY_FLATTEN void add_input_gradient(Shape shape, const float* spread, Index stride, Index tile, float* images) {
  const Corner at = corner_of<side>(shape, tile);
  const Index channels = shape.inputs, row_size = shape.columns * channels;
  const Index origin = (at.image * shape.rows + at.row - 1) * row_size + (at.column - 1) * channels;
  for (Index c = 0; c < channels; c += lanes) {
    transform_square<span, span, Tiles::input_transposed>(
        [&](int row, int column) { return AllLanes::load(spread + (row * span + column) * stride + c); },
        [&](int row, const Vector* values) {
          if (at.row + row < 1 || at.row + row > shape.rows) return;
          HWY_UNROLL(8)
          for (int column = 0; column < span; ++column) {
            if (at.column + column < 1 || at.column + column > shape.columns) continue;
            float* place = images + (origin + row * row_size + column * channels + c);
            AllLanes::store(AllLanes::load(place) + values[column], place);
          }
        });
  }
}

/// The transpose of transform_weights.
HWY_FLATTEN void gather_weights(Shape shape, const float* spread, float* taps) {
  const Index matrix = shape.inputs * shape.outputs;
  for (Index input = 0; input < shape.inputs; ++input) {
    for (Index c = 0; c < shape.outputs; c += lanes) {
      transform_square<span, 3, Tiles::weights_transposed>(
          [&](int row, int column) {
            return AllLanes::load(spread + (row * span + column) * matrix + input * shape.outputs + c);
          },
          [&](int row, const Vector* values) {
            store_row<3>(values, taps + (input * 9 + row * 3) * shape.outputs + c, shape.outputs);
          });
    }
  }
}

void tiled_backward(Host host, Shape shape, const float* turned_weights, Index images, const float* input,
                    const float* output_gradient, float* input_gradient, float* weight_gradient) {
  const Index matrix = shape.inputs * shape.outputs;
  const AtPositions in(host, shape.inputs), slopes(host, shape.outputs);
  const auto sums = host.scratch(positions * matrix);
  if (input_gradient != nullptr) std::fill_n(input_gradient, images * shape.rows * shape.columns * shape.inputs, 0.0F);
  for_each_tile_block(shape, images, [&](Index first, Index count) {
    for (Index i = 0; i < count; ++i) {
      spread_gradient(shape, output_gradient, first + i, slopes.tile(i), slopes.stride);
      if (weight_gradient != nullptr) transform_input<side>(shape, input, first + i, in.tile(i), in.stride);
    }
    for (Index p = 0; p < positions; ++p) {
      if (weight_gradient != nullptr) {
        (first == 0 ? thin_product<false> : thin_product<true>)({shape.inputs, shape.outputs, count},
                                                                transposed(in.position(p), shape.inputs),
                                                                slopes.position(p), &sums[p * matrix]);
      }
      if (input_gradient != nullptr) {  // over the inputs' values, which have been used
        thin_product<false>({count, shape.inputs, shape.outputs}, {slopes.position(p), shape.outputs},
                            turned_weights + p * matrix, in.position(p));
      }
    }
    for (Index i = 0; input_gradient != nullptr && i < count; ++i)
      add_input_gradient(shape, in.tile(i), in.stride, first + i, input_gradient);
  });
  if (weight_gradient != nullptr) gather_weights(shape, sums.get(), weight_gradient);
}

/// Some output rows, whose patches stay in cache. Those are [input][3][3][pixel].
struct Strip {
  ConvolutionShape shape;
  Index first_row, height;

  Index pixels() const { return height * shape.output_columns(); }
  Index first_output() const { return first_row * shape.output_columns() * shape.outputs; }

  /// Calls body(position in the patches, position in the image, count, the image's step) for each run of pixels
  /// along an output row whose tap lies inside the image.
  template <class Body>
  HWY_INLINE void for_each_run(const Body& body) const {
    const Index row_step = shape.channels_last ? shape.columns * shape.inputs : 1;
    const Index column_step = shape.channels_last ? shape.inputs : shape.rows;
    const Index channel_step = shape.channels_last ? 1 : shape.rows * shape.columns, width = shape.output_columns();
    for (Index tap = 0; tap < 9 * shape.inputs; ++tap) {
      const Index down = tap / 3 % 3 - 1, across = tap % 3 - 1;
      const Index first = across < 0 ? 1 : 0, end = HWY_MIN(width, ceil_div(shape.columns - across, shape.stride));
      for (Index y = 0; y < height; ++y) {
        const Index row = (first_row + y) * shape.stride + down;
        if (row < 0 || row >= shape.rows) continue;
        body((tap * height + y) * width + first,
             tap / 9 * channel_step + row * row_step + (first * shape.stride + across) * column_step, end - first,
             shape.stride * column_step);
      }
    }
  }

  Scratch<float> patches_of(Host host, const float* image) const {
    Scratch<float> patches = host.zeros(9 * shape.inputs * pixels());
    float* out = patches.get();
    for_each_run([=](Index to, Index from, Index count, Index step) {
      for (Index i = 0; i < count; ++i) out[to + i] = image[from + i * step];
    });
    return patches;
  }
};

template <class Body>
void for_each_strip(const ConvolutionShape& shape, const Body& body) {
  const Index height = ceil_div(500, shape.output_columns()) / 2 * 2 + 1;  // odd, to spread the taps over cache sets
  for (Index row = 0; row < shape.output_rows(); row += height)
    body(Strip{shape, row, HWY_MIN(height, shape.output_rows() - row)});
}

void patch_forward(Host host, ConvolutionShape shape, const float* weights, const float* image, float* output) {
  for_each_strip(shape, [&](const Strip& strip) {
    thin_product<false>({strip.pixels(), shape.outputs, 9 * shape.inputs},
                        transposed(strip.patches_of(host, image).get(), strip.pixels()), weights,
                        output + strip.first_output());
  });
}

void patch_backward(Host host, ConvolutionShape shape, const float* weights, const float* image,
                    const float* output_gradient, float* input_gradient, float* weight_gradient) {
  if (input_gradient != nullptr) std::fill_n(input_gradient, shape.input_size(), 0.0F);
  for_each_strip(shape, [&](const Strip& strip) {
    const Index pixels = strip.pixels(), taps = 9 * shape.inputs;
    const float* slopes = output_gradient + strip.first_output();
    const Scratch<float> patches = strip.patches_of(host, image);
    if (weight_gradient != nullptr)
      thin_product<true>({taps, shape.outputs, pixels}, {patches.get(), pixels}, slopes, weight_gradient);
    if (input_gradient == nullptr) return;
    Matmul{taps, pixels, shape.outputs}.assign({weights, shape.outputs}, transposed(slopes, shape.outputs),
                                               patches.get(), pixels);
    strip.for_each_run([&](Index from, Index to, Index count, Index step) {
      for (Index i = 0; i < count; ++i) input_gradient[to + i * step] += patches[from + i];
    });
  });
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {
namespace {

constexpr Index tile_positions = 36;

bool is_tiled(const ConvolutionShape& shape) {
  return shape.stride == 1 && shape.channels_last && shape.inputs % 16 == 0;
}
WinogradConvolution::Shape tiled(const ConvolutionShape& shape) {
  return {shape.rows, shape.columns, shape.inputs, shape.outputs};
}

}  // namespace

TrainableConvolution::TrainableConvolution(Host host, const ConvolutionShape& shape, const float* weights,
                                           bool backward)
    : host_(host), shape_(shape), weights_(weights) {
  if (!is_tiled(shape)) return;
  const Extents matrices{tile_positions, shape.inputs, shape.outputs};
  transformed_ = host.scratch(matrices.total());
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(spread_weights)(tiled(shape), weights, transformed_.get());
  if (!backward) return;
  const std::shared_ptr<float[]> upright = std::exchange(transformed_, host.scratch(matrices.total()));
  transpose(upright.get(), matrices, transformed_.get());
}

TrainableConvolution TrainableConvolution::Memory::forward_for(Host host, const ConvolutionShape& shape,
                                                               const float* weights) const {
  if (!is_tiled(shape)) return {host, shape, weights, false};
  std::shared_ptr<const Kept> kept = kept_.load();
  if (!kept || std::memcmp(kept->weights.data(), weights, kept->weights.size() * sizeof(float)) !=
                   0) {  // NOLINT(bugprone-suspicious-memory-comparison)
    kept = std::make_shared<Kept>(std::vector(weights, weights + shape.weight_count()),
                                  TrainableConvolution(host, shape, weights, false).transformed_);
    kept_.store(kept);
  }
  return {host, shape, kept->transformed};
}

Index TrainableConvolution::images_per_piece(const ConvolutionShape& shape) {
  return ceil_div(40, ceil_div(shape.output_rows(), 4) * ceil_div(shape.output_columns(), 4));
}

void TrainableConvolution::forward(Index images, const float* input, float* output) const {
  if (is_tiled(shape_)) {
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(tiled_forward)(host_, tiled(shape_), transformed_.get(), images, input, output);
    return;
  }
  for (Index i = 0; i < images; ++i) {
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(patch_forward)
    (host_, shape_, weights_, input + i * shape_.input_size(), output + i * shape_.output_size());
  }
}

void TrainableConvolution::backward(Index images, const float* input, const float* output_gradient,
                                    float* input_gradient, float* weight_gradient) const {
  if (is_tiled(shape_)) {
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(tiled_backward)
    (host_, tiled(shape_), transformed_.get(), images, input, output_gradient, input_gradient, weight_gradient);
    return;
  }
  if (weight_gradient != nullptr) std::fill_n(weight_gradient, shape_.weight_count(), 0.0F);
  for (Index i = 0; i < images; ++i) {
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(patch_backward)
    (host_, shape_, weights_, input + i * shape_.input_size(), output_gradient + i * shape_.output_size(),
     input_gradient != nullptr ? input_gradient + i * shape_.input_size() : nullptr, weight_gradient);
  }
}

}  // namespace sonoflow::kernels
#endif
