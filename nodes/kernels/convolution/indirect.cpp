// Any convolution, as a matrix product whose left factor is read from the image through two tables of offsets: one for
// the output pixels and one for the taps. Swapping the tables transposes it, which gives the weights' gradient.
#include <algorithm>
#include <array>
#include <cmath>

#include "nodes/kernels/convolution/algorithms.hpp"
#include "nodes/kernels/convolution/padded_image.hpp"
#include "nodes/kernels/product/matmul.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/kernels/convolution/indirect.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

/// out[i][j] = start[i][j] + the sum over k of left[rows[i] + depths[k]] * right[k][j], for j below `columns`.
/// Each sum runs through the depth in order, so a row's bits do not depend on the other rows.
struct IndirectProduct {
  const float* left;
  std::span<const Index> rows, depths;
  Operand right;
  Index columns;
  Operand start;  // a bias has a stride of 0; null data stands for zeros
  bool relu = false;
  float* out;
  Index out_stride;
};

/// For `Vectors` vectors of columns from `column` on, with the sums of `Rows` rows in registers.
template <int Rows, int Vectors, class Access>
HWY_NOINLINE void multiply_columns(const IndirectProduct product, Index column, Access at) {
  const Index row_count = std::ssize(product.rows);
  const Vector lowest = splat(product.relu ? 0 : -INFINITY);
  for (Index first = 0; first < row_count; first += Rows) {
    const float* factors[Rows];
    Vector sums[Rows][Vectors];
    HWY_UNROLL(16)
    for (int r = 0; r < Rows; ++r) {
      const Index row = HWY_MIN(first + r, row_count - 1);  // a short block repeats its last row
      factors[r] = product.left + product.rows[row];
      const Index start = row * product.start.stride + column;
      for (int v = 0; v < Vectors; ++v)
        sums[r][v] = product.start.data != nullptr ? at.load(product.start.data + start + v * lanes) : zero();
    }
    const float* right = product.right.data + column;
    for (const Index depth : product.depths) {
      Vector values[Vectors];
      for (int v = 0; v < Vectors; ++v) values[v] = at.load(right + v * lanes);
      right += product.right.stride;
      HWY_UNROLL(16)
      for (int r = 0; r < Rows; ++r) {
        const Vector factor = splat(factors[r][depth]);
        for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(factor, values[v], sums[r][v]);
      }
    }
    HWY_UNROLL(16)
    for (int r = 0; r < Rows; ++r) {
      if (first + r >= row_count) break;
      float* out = product.out + (first + r) * product.out_stride + column;
      for (int v = 0; v < Vectors; ++v) at.store(hn::Max(lowest, sums[r][v]), out + v * lanes);
    }
  }
}

void multiply(const IndirectProduct& product) {
  // As many sums as the registers hold. AVX-512 has 32 of them, and the other instruction sets 16.
  constexpr int most_vectors = lanes >= widest_vector ? 4 : 2;
  constexpr int wide_rows = 6, narrow_rows = 9;
  const Index whole_vectors = product.columns / lanes;
  for_each_block<most_vectors>(whole_vectors, [&](Index vector, auto vectors) {
    constexpr int rows = vectors() == most_vectors ? wide_rows : narrow_rows;
    multiply_columns<rows, vectors()>(product, vector * lanes, AllLanes{});
  });
  const auto rest = static_cast<std::size_t>(product.columns % lanes);
  if (rest > 0) multiply_columns<narrow_rows, 1>(product, whole_vectors * lanes, SomeLanes{rest});
}

/// Pixels that are computed together, so that their rows of the output stay in cache. It fills blocks of 6 and of 9.
constexpr Index pixels_per_strip = 126;

/// Some consecutive output pixels, for one group of channels.
struct Strip {
  std::span<const Index> pixels;  // their offsets
  Index input;                    // the offset of the group's first input channel
  Index channel;                  // its first output channel
  Index output;                   // the position of the first value in the output
};

class Indirect final : public ConvolutionAlgorithm {
 public:
  Indirect(Host host, const ConvolutionShape& shape, const LayerWeights& weights, ConvolutionOptions options)
      : group_inputs_(shape.inputs / shape.groups),
        group_outputs_(shape.outputs / shape.groups),
        weights_(host.scratch(shape.weight_count())),
        bias_(weights.bias),
        relu_(options.relu) {
    weights.copy_outputs(0, weights.outputs, weights_.get());
    if (options.use != ConvolutionUse::backward) return;
    const Index taps = shape.rows.taps * shape.columns.taps;
    Scratch<float> turned = host.scratch(shape.weight_count());
    for (Index input = 0; input < group_inputs_; ++input) {
      for (Index tap = 0; tap < taps; ++tap) {
        const float* row = &weights_[(input * taps + tap) * shape.outputs];
        for (Index output = 0; output < shape.outputs; ++output)
          turned[(output * taps + tap) * group_inputs_ + input] = row[output];
      }
    }
    weights_ = std::move(turned);
  }

  void forward(Host host, const ConvolutionShape& shape, const ConvolutionImages& images) const override {
    PaddedImage image(host, shape);
    const std::vector<Index> taps = image.tap_offsets(group_inputs_);
    for (Index i = 0; i < images.count; ++i) {
      const float* input = image.padded(images.input + i * shape.input_size());
      for_each_strip(shape, image, [&](const Strip& strip) {
        multiply({.left = input + strip.input,
                  .rows = strip.pixels,
                  .depths = taps,
                  .right = {&weights_[strip.channel], shape.outputs},
                  .columns = group_outputs_,
                  .start = {&bias_[strip.channel], 0},
                  .relu = relu_,
                  .out = images.output + i * shape.output_size() + strip.output,
                  .out_stride = shape.outputs});
      });
    }
  }

  void backward(Host host, const ConvolutionShape& shape, const ConvolutionImages& images) const override {
    if (images.weight_gradient != nullptr) find_weight_gradient(host, shape, images);
    if (images.input_gradient != nullptr) find_input_gradient(host, shape, images);
  }

 private:
  template <class Body>
  void for_each_strip(const ConvolutionShape& shape, const PaddedImage& image, const Body& body) const {
    const Index pixel_count = shape.output_size() / shape.outputs;
    std::array<Index, pixels_per_strip> offsets{};
    for (Index first = 0; first < pixel_count; first += pixels_per_strip) {
      const std::span<Index> pixels(offsets.data(), std::min(pixels_per_strip, pixel_count - first));
      image.fill_pixel_offsets(first, pixels);
      for (Index group = 0; group < shape.groups; ++group) {
        body(Strip{.pixels = pixels,
                   .input = image.channel_offset(group * group_inputs_),
                   .channel = group * group_outputs_,
                   .output = first * shape.outputs + group * group_outputs_});
      }
    }
  }

  void find_weight_gradient(Host host, const ConvolutionShape& shape, const ConvolutionImages& images) const {
    PaddedImage image(host, shape);
    const std::vector<Index> taps = image.tap_offsets(group_inputs_);
    std::fill_n(images.weight_gradient, shape.weight_count(), 0.0F);
    for (Index i = 0; i < images.count; ++i) {
      const float* input = image.padded(images.input + i * shape.input_size());
      for_each_strip(shape, image, [&](const Strip& strip) {
        float* sums = images.weight_gradient + strip.channel;
        multiply({.left = input + strip.input,
                  .rows = taps,
                  .depths = strip.pixels,
                  .right = {images.output_gradient + i * shape.output_size() + strip.output, shape.outputs},
                  .columns = group_outputs_,
                  .start = {sums, shape.outputs},
                  .out = sums,
                  .out_stride = shape.outputs});
      });
    }
  }

  /// A product gives the gradient of what lies under each pixel's taps, which is then added to where it came from.
  void find_input_gradient(Host host, const ConvolutionShape& shape, const ConvolutionImages& images) const {
    PaddedImage image(host, shape);
    const std::vector<Index> taps = image.tap_offsets(1);
    const std::vector<Index> pixel_rows = multiples_of(shape.outputs, pixels_per_strip);
    const std::vector<Index> channels = multiples_of(1, group_outputs_);
    const Index depth = shape.depth();
    const auto patches = host.scratch(pixels_per_strip * depth);  // [pixel][tap][input]
    const bool in_place = is_pointwise(shape);                    // each pixel's patch is that pixel of the input
    for (Index i = 0; i < images.count; ++i) {
      float* gradient = images.input_gradient + i * shape.input_size();
      float* sums = in_place ? gradient : image.zeros_for(gradient);
      for_each_strip(shape, image, [&](const Strip& strip) {
        multiply({.left = images.output_gradient + i * shape.output_size() + strip.output,
                  .rows = std::span(pixel_rows).first(strip.pixels.size()),
                  .depths = channels,
                  .right = {&weights_[strip.channel * depth], depth},
                  .columns = depth,
                  .start = {nullptr, 0},
                  .out = in_place ? sums + strip.pixels[0] + strip.input : patches.get(),
                  .out_stride = in_place ? shape.inputs : depth});
        if (!in_place) add_patches(patches.get(), strip.pixels, taps, image.channel_offset(1), sums + strip.input);
      });
      image.crop(gradient);
    }
  }

  void add_patches(const float* patch, std::span<const Index> pixels, std::span<const Index> taps, Index channel_step,
                   float* image) const {
    const Index in_vectors = channel_step == 1 ? group_inputs_ / lanes * lanes : 0;
    for (const Index pixel : pixels) {
      for (const Index tap : taps) {
        float* sums = image + pixel + tap;
        for (Index i = 0; i < in_vectors; i += lanes)
          AllLanes::store(AllLanes::load(sums + i) + AllLanes::load(patch + i), sums + i);
        for (Index i = in_vectors; i < group_inputs_; ++i) sums[i * channel_step] += patch[i];
        patch += group_inputs_;
      }
    }
  }

  static bool is_pointwise(const ConvolutionShape& shape) {
    const auto stays = [](const ConvolutionAxis& axis) { return axis.taps == 1 && axis.stride == 1; };
    return stays(shape.rows) && stays(shape.columns) && shape.channels_last;
  }

  static std::vector<Index> multiples_of(Index step, Index count) {
    std::vector<Index> multiples(count);
    for (Index i = 0; i < count; ++i) multiples[i] = i * step;
    return multiples;
  }

  Index group_inputs_, group_outputs_;
  Scratch<float> weights_;  // [depth][output]; for `backward`, [output][tap][input]
  std::vector<float> bias_;
  bool relu_;
};

std::shared_ptr<const ConvolutionAlgorithm> new_indirect(Host host, const ConvolutionShape& shape,
                                                         const LayerWeights& weights, ConvolutionOptions options) {
  return std::make_shared<Indirect>(host, shape, weights, options);
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

std::shared_ptr<const ConvolutionAlgorithm> make_indirect(Host host, const ConvolutionShape& shape,
                                                          const LayerWeights& weights, ConvolutionOptions options) {
  HWY_EXPORT(new_indirect);
  return HWY_DYNAMIC_DISPATCH(new_indirect)(host, shape, weights, options);
}

}  // namespace sonoflow::kernels
#endif
