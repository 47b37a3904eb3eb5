// Any frozen convolution, by oneDNN's primitive, an image at a time.
#include "nodes/kernels/convolution/algorithms.hpp"
#include "nodes/kernels/product/primitives.hpp"

namespace sonoflow::kernels {
namespace {

using Layout = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;

class Direct final : public ConvolutionAlgorithm {
 public:
  Direct(Host host, const ConvolutionShape& shape, const LayerWeights& weights, ConvolutionOptions options)
      : precision_(options.precision), bias_(weights.bias) {
    const ConvolutionAxis &rows = shape.rows, &columns = shape.columns;
    const Index group_outputs = shape.outputs / shape.groups;
    const Index group_weights = group_outputs * shape.depth();
    const auto plain = host.scratch(shape.weight_count());  // [group][input][row][column][output]
    for (Index group = 0; group < shape.groups; ++group)
      weights.copy_outputs(group * group_outputs, group_outputs, &plain[group * group_weights]);

    // oneDNN lists the axes as group, output, input, row and column.
    dnnl::memory::dims sizes{group_outputs, shape.inputs / shape.groups, rows.taps, columns.taps};
    dnnl::memory::dims strides{1, rows.taps * columns.taps * group_outputs, columns.taps * group_outputs,
                               group_outputs};
    if (shape.groups > 1) {
      sizes.insert(sizes.begin(), shape.groups);
      strides.insert(strides.begin(), group_weights);
    }

    if (!shape.channels_last) fail("a frozen convolution needs its channels last");
    const Type type = data_type_of(precision_);
    const Layout input({1, shape.inputs, rows.size, columns.size}, type, Tag::nhwc);
    const Layout output({1, shape.outputs, rows.output_size(), columns.output_size()}, Type::f32, Tag::nhwc);
    const Layout bias({shape.outputs}, Type::f32, Tag::x);
    const dnnl::memory::dims padding{rows.padding, columns.padding};
    dnnl::post_ops after;
    if (options.residual) after.append_binary(dnnl::algorithm::binary_add, output);
    if (options.relu) after.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
    const dnnl::convolution_forward::primitive_desc description(
        cpu_engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, input,
        Layout(sizes, type, Tag::any), bias, output, {rows.stride, columns.stride}, padding, padding,
        shareable_attributes(after));
    primitive_ = {host, description};
    weights_ = copy_to_layout(host, plain.get(), strides, description.weights_desc());
  }

  void forward(Host host, const ConvolutionShape& shape, const ConvolutionImages& images) const override {
    host.parallel_for(images.count, [&](Index i) {
      const Factor input(host, precision_, images.input + i * shape.input_size(), shape.input_size());
      const float* residual = images.residual != nullptr ? images.residual + i * shape.output_size() : nullptr;
      primitive_(host, {{DNNL_ARG_SRC, input.at(0)},
                        {DNNL_ARG_WEIGHTS, weights_.get()},
                        {DNNL_ARG_BIAS, bias_.data()},
                        {DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1, residual},
                        {DNNL_ARG_DST, images.output + i * shape.output_size()}});
    });
  }

 private:
  Precision precision_;
  Primitive primitive_;
  Scratch<std::byte> weights_{nullptr, nullptr};
  std::vector<float> bias_;
};

}  // namespace

std::shared_ptr<const ConvolutionAlgorithm> make_direct(Host host, const ConvolutionShape& shape,
                                                        const LayerWeights& weights, ConvolutionOptions options) {
  return std::make_shared<Direct>(host, shape, weights, options);
}

}  // namespace sonoflow::kernels
