// The convolution in which each channel has a filter of its own, with the channels in the vector lanes.
#include <algorithm>
#include <array>
#include <cmath>

#include "nodes/kernels/convolution/algorithms.hpp"
#include "nodes/kernels/convolution/padded_image.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/kernels/convolution/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

/// out[i][c] = start[i][c] + the sum over k of image[rows[i] + depths[k] + c] * factors[k][c]
struct ChannelProduct {
  const float* image;
  std::span<const Index> rows, depths;
  const float* factors;
  Index channels;
  const float* start;
  Index start_stride;  // 0 for a bias
  bool relu = false;
  float* out;
};

HWY_FLATTEN void multiply(const ChannelProduct product) {
  constexpr int block = 9;  // rows whose sums are in registers; the taps of a 3 x 3 kernel are one block
  const Index row_count = std::ssize(product.rows), channels = product.channels;
  const Vector lowest = splat(product.relu ? 0 : -INFINITY);
  for (Index first = 0; first < row_count; first += block) {
    const float* values[block];
    const auto row_of = [&](int r) { return HWY_MIN(first + r, row_count - 1); };  // a short block repeats its last
    for (int r = 0; r < block; ++r) values[r] = product.image + product.rows[row_of(r)];
    for_each_vector(channels, [&](Index channel, auto at) {
      Vector sums[block];
      HWY_UNROLL(16)
      for (int r = 0; r < block; ++r) sums[r] = at.load(product.start + row_of(r) * product.start_stride + channel);
      const float* factors = product.factors + channel;
      for (const Index depth : product.depths) {
        const Vector factor = at.load(factors);
        factors += channels;
        HWY_UNROLL(16)
        for (int r = 0; r < block; ++r) sums[r] = hn::MulAdd(at.load(values[r] + (depth + channel)), factor, sums[r]);
      }
      HWY_UNROLL(16)
      for (int r = 0; r < block; ++r) at.store(hn::Max(lowest, sums[r]), product.out + row_of(r) * channels + channel);
    });
  }
}

/// The usual kernel, 3 x 3 with stride 1, for one image. It slides along each row with its weights and its window in
/// registers, so it loads a third as much as `multiply` and needs no padded copy. `turned` reverses its taps.
HWY_FLATTEN void slide_square(const ConvolutionShape& shape, const float* weights, bool turned, const float* bias,
                              bool relu, const float* zero_row, const float* image, float* output) {
  constexpr int side = 3, taps = side * side;
  const Index rows = shape.rows.size, channels = shape.outputs, row_size = shape.columns.size * channels;
  const Vector lowest = splat(relu ? 0 : -INFINITY);
  for (Index row = 0; row < rows; ++row) {
    const float* middle = image + row * row_size;
    const float* lines[side] = {row > 0 ? middle - row_size : zero_row, middle,
                                row + 1 < rows ? middle + row_size : zero_row};
    float* out = output + row * row_size;
    for_each_vector(channels, [&](Index channel, auto at) {
      Vector factors[taps], left[side], centre[side];
      for (int tap = 0; tap < taps; ++tap)
        factors[tap] = at.load(weights + (turned ? taps - 1 - tap : tap) * channels + channel);
      for (int line = 0; line < side; ++line) {
        left[line] = zero();
        centre[line] = at.load(lines[line] + channel);
      }
      const Vector start = at.load(bias + channel);
      for (Index place = channel; place < row_size; place += channels) {
        const bool is_last = place + channels >= row_size;
        Vector sum = start;
        for (Index line = 0; line < side; ++line) {
          const Vector right = is_last ? zero() : at.load(lines[line] + place + channels);
          sum = hn::MulAdd(left[line], factors[line * side], sum);
          sum = hn::MulAdd(centre[line], factors[line * side + 1], sum);
          sum = hn::MulAdd(right, factors[line * side + 2], sum);
          left[line] = centre[line];
          centre[line] = right;
        }
        at.store(hn::Max(lowest, sum), out + place);
      }
    });
  }
}

/// Calls body(the first pixel's position in the output, the pixels' offsets) for runs of pixels that stay in cache.
template <class Body>
void for_each_run_of_pixels(const ConvolutionShape& shape, const PaddedImage& image, const Body& body) {
  constexpr Index run = 45;
  const Index pixel_count = shape.output_size() / shape.outputs;
  std::array<Index, run> offsets{};
  for (Index first = 0; first < pixel_count; first += run) {
    const std::span<Index> pixels(offsets.data(), std::min(run, pixel_count - first));
    image.fill_pixel_offsets(first, pixels);
    body(first * shape.outputs, pixels);
  }
}

/// The axis of the convolution, with its taps reversed, that takes the output's gradient to the input's. Its input is
/// that gradient with zeros where the stride skipped.
ConvolutionAxis reversed(const ConvolutionAxis& axis) {
  const Index size = (axis.output_size() - 1) * axis.stride + 1;
  const Index before = axis.span() - 1 - axis.padding;
  const Index after = axis.size + axis.span() - 1 - size - before;
  return {
      .size = size, .taps = axis.taps, .padding = before, .dilation = axis.dilation, .extra_padding = after - before};
}

class Depthwise final : public ConvolutionAlgorithm {
 public:
  Depthwise(Host host, const ConvolutionShape& shape, const LayerWeights& weights, ConvolutionOptions options)
      : weights_(host.scratch(shape.weight_count())), bias_(weights.bias), relu_(options.relu) {
    weights.copy_outputs(0, weights.outputs, weights_.get());
    if (options.use == ConvolutionUse::backward) std::ranges::fill(bias_, 0.0F);
  }

  void forward(Host host, const ConvolutionShape& shape, const ConvolutionImages& images) const override {
    if (is_plain(shape, 3, 3)) return slide(host, shape, false, images.count, images.input, images.output);
    PaddedImage image(host, shape);
    const std::vector<Index> taps = image.tap_offsets(1);
    for (Index i = 0; i < images.count; ++i)
      convolve(shape, image, taps, images.input + i * shape.input_size(), images.output + i * shape.output_size());
  }

  void backward(Host host, const ConvolutionShape& shape, const ConvolutionImages& images) const override {
    if (images.weight_gradient != nullptr) find_weight_gradient(host, shape, images);
    if (images.input_gradient != nullptr) find_input_gradient(host, shape, images);
  }

 private:
  void slide(Host host, const ConvolutionShape& shape, bool turned, Index count, const float* input,
             float* output) const {
    const auto zero_row = host.zeros(shape.columns.size * shape.inputs);
    for (Index start = 0; start < count * shape.input_size(); start += shape.input_size())
      slide_square(shape, weights_.get(), turned, bias_.data(), relu_, zero_row.get(), input + start, output + start);
  }

  void convolve(const ConvolutionShape& shape, PaddedImage& image, std::span<const Index> taps, const float* input,
                float* output) const {
    const float* padded = image.padded(input);
    for_each_run_of_pixels(shape, image, [&](Index first, std::span<const Index> pixels) {
      multiply({.image = padded,
                .rows = pixels,
                .depths = taps,
                .factors = weights_.get(),
                .channels = shape.outputs,
                .start = bias_.data(),
                .start_stride = 0,
                .relu = relu_,
                .out = output + first});
    });
  }

  static void find_weight_gradient(Host host, const ConvolutionShape& shape, const ConvolutionImages& images) {
    PaddedImage image(host, shape);
    const std::vector<Index> taps = image.tap_offsets(1);
    std::fill_n(images.weight_gradient, shape.weight_count(), 0.0F);
    for (Index i = 0; i < images.count; ++i) {
      const float* padded = image.padded(images.input + i * shape.input_size());
      for_each_run_of_pixels(shape, image, [&](Index first, std::span<const Index> pixels) {
        multiply({.image = padded,
                  .rows = taps,
                  .depths = pixels,
                  .factors = images.output_gradient + i * shape.output_size() + first,
                  .channels = shape.outputs,
                  .start = images.weight_gradient,
                  .start_stride = shape.outputs,
                  .out = images.weight_gradient});
      });
    }
  }

  void find_input_gradient(Host host, const ConvolutionShape& shape, const ConvolutionImages& images) const {
    if (is_plain(shape, 3, 3))
      return slide(host, shape, true, images.count, images.output_gradient, images.input_gradient);
    ConvolutionShape back = shape;
    back.rows = reversed(shape.rows);
    back.columns = reversed(shape.columns);
    PaddedImage image(host, back);
    std::vector<Index> taps = image.tap_offsets(1);
    std::ranges::reverse(taps);
    const bool has_gaps = back.input_size() != shape.output_size();
    const auto spread = host.zeros(has_gaps ? back.input_size() : 0);
    const Index channels = shape.outputs, width = shape.columns.output_size();
    for (Index i = 0; i < images.count; ++i) {
      const float* gradient = images.output_gradient + i * shape.output_size();
      if (has_gaps) {
        for (Index pixel = 0; pixel < shape.output_size() / channels; ++pixel) {
          const Index row = pixel / width * shape.rows.stride, column = pixel % width * shape.columns.stride;
          std::copy_n(gradient + pixel * channels, channels, &spread[(row * back.columns.size + column) * channels]);
        }
        gradient = spread.get();
      }
      convolve(back, image, taps, gradient, images.input_gradient + i * shape.input_size());
    }
  }

  Scratch<float> weights_;  // [tap][channel]
  std::vector<float> bias_;
  bool relu_;
};

std::shared_ptr<const ConvolutionAlgorithm> new_depthwise(Host host, const ConvolutionShape& shape,
                                                          const LayerWeights& weights, ConvolutionOptions options) {
  return std::make_shared<Depthwise>(host, shape, weights, options);
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

std::shared_ptr<const ConvolutionAlgorithm> make_depthwise(Host host, const ConvolutionShape& shape,
                                                           const LayerWeights& weights, ConvolutionOptions options) {
  HWY_EXPORT(new_depthwise);
  return HWY_DYNAMIC_DISPATCH(new_depthwise)(host, shape, weights, options);
}

}  // namespace sonoflow::kernels
#endif
