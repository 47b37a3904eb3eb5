#include "nodes/kernels/convolution/direct_convolution.hpp"

namespace sonoflow::kernels {

DirectConvolution::DirectConvolution(Host host, const Shape& shape, const float* weights, const float* gains,
                                     const float* bias)
    : bias_(bias, bias + shape.outputs) {
  using Layout = dnnl::memory::desc;
  using Tag = dnnl::memory::format_tag;
  using Type = dnnl::memory::data_type;
  const Type type = shape.bf16 ? Type::bf16 : Type::f32;
  const Index taps = shape.kernel * shape.kernel;
  const Extents groups{shape.groups, shape.outputs / shape.groups, shape.inputs / shape.groups * taps};
  dnnl::memory::dims sizes{groups.size, groups.inner / taps, shape.kernel, shape.kernel};
  dnnl::memory::dims strides{1, taps * groups.size, shape.kernel * groups.size, groups.size};
  if (shape.groups > 1) {
    sizes.insert(sizes.begin(), shape.groups);
    strides.insert(strides.begin(), groups.size * groups.inner);
  }

  const auto output_size = [&](Index size) { return (size + 2 * shape.padding - shape.kernel) / shape.stride + 1; };
  const Layout input({1, shape.inputs, shape.rows, shape.columns}, type, Tag::nhwc);
  const Layout output({1, shape.outputs, output_size(shape.rows), output_size(shape.columns)}, Type::f32, Tag::nhwc);
  dnnl::post_ops after;
  if (shape.residual) after.append_binary(dnnl::algorithm::binary_add, output);
  if (shape.relu) after.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
  const dnnl::memory::dims padding(2, shape.padding);
  const dnnl::convolution_forward::primitive_desc description(
      cpu_engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, input,
      {sizes, type, Tag::any}, Layout({shape.outputs}, Type::f32, Tag::x), output, {shape.stride, shape.stride},
      padding, padding, shareable_attributes(after));
  primitive_ = {host, description};
  weights_ = pack_weights(host, weights, groups, gains, strides, description.weights_desc());
}

void DirectConvolution::operator()(Host host, const void* input, const float* residual, float* output) const {
  primitive_(host, {{DNNL_ARG_SRC, input},
                    {DNNL_ARG_WEIGHTS, weights_.get()},
                    {DNNL_ARG_BIAS, bias_.data()},
                    {DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1, residual},
                    {DNNL_ARG_DST, output}});
}

}  // namespace sonoflow::kernels
