// 3 x 3 convolution with padding 1, as a matrix product with the patches under each output pixel. It is for layers
// with too few channels for Winograd's tiles, or with a stride.
#include <algorithm>

#include "nodes/kernels/convolution/algorithms.hpp"
#include "nodes/kernels/product/matmul.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/kernels/convolution/patches.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/product/thin_product-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

constexpr Index taps = 3;                // along each axis
constexpr Index pixels_per_strip = 500;  // measured on the first layer of compact-cnn

/// Some output rows, whose patches stay in cache. Those are [input][row of the kernel][its column][pixel].
struct Strip {
  ConvolutionShape shape;
  Index width, first_row, height;  // in output pixels

  Index pixels() const { return height * width; }
  Index first_output() const { return first_row * width * shape.outputs; }

  /// Calls body(position in the patches, position in the image, count, the image's step) for each run of pixels
  /// along an output row whose tap lies inside the image.
  template <class Body>
  HWY_INLINE void for_each_run(const Body& body) const {
    const Index rows = shape.rows.size, columns = shape.columns.size, stride = shape.columns.stride;
    const Index row_step = shape.channels_last ? columns * shape.inputs : 1;
    const Index column_step = shape.channels_last ? shape.inputs : rows;
    const Index channel_step = shape.channels_last ? 1 : rows * columns;
    for (Index tap = 0; tap < shape.inputs * taps * taps; ++tap) {
      const Index channel = tap / (taps * taps);
      const Index down = tap / taps % taps - 1;
      const Index across = tap % taps - 1;
      const Index first = across < 0 ? 1 : 0;
      const Index end = std::min(width, ceil_div(columns - across, stride));
      for (Index y = 0; y < height; ++y) {
        const Index row = (first_row + y) * shape.rows.stride + down;
        if (row < 0 || row >= rows) continue;
        const Index in_patches = (tap * height + y) * width + first;
        const Index in_image = channel * channel_step + row * row_step + (first * stride + across) * column_step;
        body(in_patches, in_image, end - first, stride * column_step);
      }
    }
  }

  Scratch<float> patches_of(Host host, const float* image) const {
    Scratch<float> patches = host.zeros(shape.depth() * pixels());
    float* out = patches.get();
    for_each_run([=](Index to, Index from, Index count, Index step) {
      for (Index i = 0; i < count; ++i) out[to + i] = image[from + i * step];
    });
    return patches;
  }
};

template <class Body>
void for_each_strip(const ConvolutionShape& shape, const Body& body) {
  const Index rows = shape.rows.output_size(), width = shape.columns.output_size();
  const Index height = ceil_div(pixels_per_strip, width) / 2 * 2 + 1;  // odd, to spread the taps over cache sets
  for (Index row = 0; row < rows; row += height) {
    body(Strip{.shape = shape, .width = width, .first_row = row, .height = std::min(height, rows - row)});
  }
}

/// In place, on [pixel][channel].
HWY_INLINE void add_bias(const float* bias, bool relu, Index pixels, Index channels, float* values) {
  const Vector lowest = splat(relu ? 0 : hwy::LowestValue<float>());
  for (Index channel = 0; channel < channels; channel += lanes) {
    const Vector shift = AllLanes::load(bias + channel);
    for (Index i = channel; i < pixels * channels; i += channels)
      AllLanes::store(hn::Max(lowest, AllLanes::load(values + i) + shift), values + i);
  }
}

/// `bias` is null if the sums are to stay as they are.
void patch_forward(Host host, const ConvolutionShape& shape, const float* weights, const float* bias, bool relu,
                   const float* image, float* output) {
  for_each_strip(shape, [&](const Strip& strip) {
    const Scratch<float> patches = strip.patches_of(host, image);
    float* sums = output + strip.first_output();
    thin_product<Store::assign>({strip.pixels(), shape.outputs, shape.depth()},
                                transposed(patches.get(), strip.pixels()), weights, sums);
    if (bias != nullptr) add_bias(bias, relu, strip.pixels(), shape.outputs, sums);
  });
}

/// Adds to the gradients that are not null.
void patch_backward(Host host, const ConvolutionShape& shape, const float* weights, const float* image,
                    const float* output_gradient, float* input_gradient, float* weight_gradient) {
  for_each_strip(shape, [&](const Strip& strip) {
    const Index pixels = strip.pixels(), depth = shape.depth();
    const float* slopes = output_gradient + strip.first_output();
    const Scratch<float> patches = strip.patches_of(host, image);
    if (weight_gradient != nullptr)
      thin_product<Store::add>({depth, shape.outputs, pixels}, {patches.get(), pixels}, slopes, weight_gradient);
    if (input_gradient == nullptr) return;
    Matmul{depth, pixels, shape.outputs}.assign({weights, shape.outputs}, transposed(slopes, shape.outputs),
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

class Patches final : public ConvolutionAlgorithm {
 public:
  Patches(Host host, const LayerWeights& weights, ConvolutionOptions options)
      : weights_(host.scratch(weights.depth * weights.outputs)),
        bias_(weights.bias),
        relu_(options.relu),
        changes_sums_(relu_ || std::ranges::count(bias_, 0.0F) < weights.outputs) {
    weights.copy_outputs(0, weights.outputs, weights_.get());
  }

  void forward(Host host, const ConvolutionShape& shape, const ConvolutionImages& images) const override {
    const float* bias = changes_sums_ ? bias_.data() : nullptr;
    for (Index i = 0; i < images.count; ++i) {
      const float* input = images.input + i * shape.input_size();
      float* output = images.output + i * shape.output_size();
      HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(patch_forward)(host, shape, weights_.get(), bias, relu_, input, output);
    }
  }

  void backward(Host host, const ConvolutionShape& shape, const ConvolutionImages& images) const override {
    if (images.weight_gradient != nullptr) std::fill_n(images.weight_gradient, shape.weight_count(), 0.0F);
    for (Index i = 0; i < images.count; ++i) {
      float* input_gradient = nullptr;
      if (images.input_gradient != nullptr) {
        input_gradient = images.input_gradient + i * shape.input_size();
        std::fill_n(input_gradient, shape.input_size(), 0.0F);
      }
      HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(patch_backward)
      (host, shape, weights_.get(), images.input + i * shape.input_size(),
       images.output_gradient + i * shape.output_size(), input_gradient, images.weight_gradient);
    }
  }

 private:
  Scratch<float> weights_;  // [depth][output]
  std::vector<float> bias_;
  bool relu_, changes_sums_;
};

}  // namespace

std::shared_ptr<const ConvolutionAlgorithm> make_patches(Host host, const ConvolutionShape& /*shape*/,
                                                         const LayerWeights& weights, ConvolutionOptions options) {
  return std::make_shared<Patches>(host, weights, options);
}

}  // namespace sonoflow::kernels
#endif
