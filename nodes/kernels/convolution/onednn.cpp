// Any convolution with its channels last, and its gradients, by oneDNN's primitives.
#include "nodes/kernels/convolution/algorithms.hpp"
#include "nodes/kernels/product/primitives.hpp"

namespace sonoflow::kernels {
namespace {

using Layout = dnnl::memory::desc;
using Sizes = dnnl::memory::dims;
using Tag = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;

constexpr auto direct = dnnl::algorithm::convolution_direct;

/// A shape as oneDNN takes it.
struct Described {
  Layout input, weights, bias, output;  // the primitive chooses the layout of the weights
  Sizes plain_strides;                  // of the weights' axes in [input][row][column][group][output]
  Sizes strides, gaps, before, after;

  Described(const ConvolutionShape& shape, Index images, Type type) {
    const ConvolutionAxis &rows = shape.rows, &columns = shape.columns;
    const Index group_outputs = shape.outputs / shape.groups;
    Sizes sizes{group_outputs, shape.inputs / shape.groups, rows.taps, columns.taps};
    plain_strides = {1, rows.taps * columns.taps * shape.outputs, columns.taps * shape.outputs, shape.outputs};
    if (shape.groups > 1) {
      sizes.insert(sizes.begin(), shape.groups);
      plain_strides.insert(plain_strides.begin(), group_outputs);
    }
    input = {{images, shape.inputs, rows.size, columns.size}, type, Tag::nhwc};
    weights = {sizes, type, Tag::any};
    bias = {{shape.outputs}, Type::f32, Tag::x};
    output = {{images, shape.outputs, rows.output_size(), columns.output_size()}, Type::f32, Tag::nhwc};
    strides = {rows.stride, columns.stride};
    gaps = {rows.dilation - 1, columns.dilation - 1};
    before = {rows.padding, columns.padding};
    after = {rows.padding + rows.extra_padding, columns.padding + columns.extra_padding};
  }

  dnnl::convolution_forward::primitive_desc forward(const ConvolutionOptions& options) const {
    dnnl::post_ops then;
    if (options.residual) then.append_binary(dnnl::algorithm::binary_add, output);
    if (options.relu) then.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
    const bool learns = options.use == ConvolutionUse::backward;
    const auto kind = learns ? dnnl::prop_kind::forward_training : dnnl::prop_kind::forward_inference;
    return dnnl::convolution_forward::primitive_desc(cpu_engine(), kind, direct, input, weights, bias, output, strides,
                                                     gaps, before, after, shareable_attributes(then));
  }

  dnnl::primitive_desc input_gradient() const {
    return dnnl::convolution_backward_data::primitive_desc(cpu_engine(), direct, input, weights, output, strides, gaps,
                                                           before, after, forward({.use = ConvolutionUse::backward}),
                                                           shareable_attributes());
  }

  dnnl::primitive_desc weight_gradient() const {
    return dnnl::convolution_backward_weights::primitive_desc(
        cpu_engine(), direct, input, weights, output, strides, gaps, before, after,
        forward({.use = ConvolutionUse::backward}), shareable_attributes());
  }
};

class OneDnn final : public ConvolutionAlgorithm {
 public:
  OneDnn(Host host, const ConvolutionShape& shape, const LayerWeights& weights, ConvolutionOptions options)
      : options_(options), plain_(host.scratch(shape.weight_count())), bias_(weights.bias) {
    if (!shape.channels_last) fail("a frozen convolution needs its channels last");
    weights.copy_outputs(0, shape.outputs, plain_.get());
    const Described described(shape, 1, data_type_of(options.precision));
    const dnnl::primitive_desc description =
        options.use == ConvolutionUse::backward ? described.input_gradient() : described.forward(options_);
    rows_ = shape.rows.size;
    primitive_ = {host, description};
    layout_ = description.weights_desc();
    weights_ = copy_to_layout(host, plain_.get(), described.plain_strides, layout_);
    if (options.use == ConvolutionUse::frozen) plain_.reset();
  }

  void forward(Host host, const ConvolutionShape& shape, const ConvolutionImages& images) const override {
    const Primitive* primitive = &primitive_;
    const std::byte* weights = weights_.get();
    Primitive resized;
    Scratch<std::byte> repacked{nullptr, nullptr};
    if (shape.rows.size != rows_) {
      const Described described(shape, 1, data_type_of(options_.precision));
      const dnnl::primitive_desc description = described.forward(options_);
      resized = {host, description};
      primitive = &resized;
      if (description.weights_desc() != layout_) {
        repacked = copy_to_layout(host, plain_.get(), described.plain_strides, description.weights_desc());
        weights = repacked.get();
      }
    }
    host.parallel_for(images.count, [&](Index i) {
      const Factor input(host, options_.precision, images.input + i * shape.input_size(), shape.input_size());
      const float* residual = images.residual != nullptr ? images.residual + i * shape.output_size() : nullptr;
      (*primitive)(host, {{DNNL_ARG_SRC, input.at(0)},
                          {DNNL_ARG_WEIGHTS, weights},
                          {DNNL_ARG_BIAS, bias_.data()},
                          {DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1, residual},
                          {DNNL_ARG_DST, images.output + i * shape.output_size()}});
    });
  }

  void backward(Host host, const ConvolutionShape& shape, const ConvolutionImages& images) const override {
    if (images.weight_gradient != nullptr) find_weight_gradient(host, shape, images);
    if (images.input_gradient == nullptr) return;
    for (Index i = 0; i < images.count; ++i) {
      primitive_(host, {{DNNL_ARG_DIFF_DST, images.output_gradient + i * shape.output_size()},
                        {DNNL_ARG_WEIGHTS, weights_.get()},
                        {DNNL_ARG_DIFF_SRC, images.input_gradient + i * shape.input_size()}});
    }
  }

 private:
  void find_weight_gradient(Host host, const ConvolutionShape& shape, const ConvolutionImages& images) const {
    const Described all(shape, images.count, Type::f32);
    const dnnl::primitive_desc description = all.weight_gradient();
    const Layout layout = description.diff_weights_desc(0);
    const auto packed = host.scratch<std::byte>(static_cast<Index>(layout.get_size()));
    Primitive(host, description)(host, {{DNNL_ARG_SRC, images.input},
                                        {DNNL_ARG_DIFF_DST, images.output_gradient},
                                        {DNNL_ARG_DIFF_WEIGHTS, packed.get()}});
    reorder(host, layout, packed.get(), {layout.get_dims(), Type::f32, all.plain_strides}, images.weight_gradient);
  }

  ConvolutionOptions options_;
  Scratch<float> plain_;  // [depth][output]; not kept if frozen
  std::vector<float> bias_;
  Index rows_ = 0;  // that `primitive_` is for
  Primitive primitive_;
  Layout layout_;  // of `weights_`
  Scratch<std::byte> weights_{nullptr, nullptr};
};

}  // namespace

bool onednn_has_kernels(const ConvolutionShape& shape, ConvolutionUse use) {
  const Described described(shape, 1, Type::f32);
  if (use != ConvolutionUse::backward) return !is_reference_code(described.forward({.use = use}));
  return !is_reference_code(described.input_gradient()) && !is_reference_code(described.weight_gradient());
}

std::shared_ptr<const ConvolutionAlgorithm> make_onednn(Host host, const ConvolutionShape& shape,
                                                        const LayerWeights& weights, ConvolutionOptions options) {
  return std::make_shared<OneDnn>(host, shape, weights, options);
}

}  // namespace sonoflow::kernels
