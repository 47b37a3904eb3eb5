#include "nodes/kernels/direct_convolution.hpp"

#include "nodes/kernels/pointwise.hpp"
#include "nodes/kernels/transpose.hpp"

namespace sonoflow::kernels {

using Layout = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;

DirectConvolution::DirectConvolution(Host host, const Shape& shape, const float* weights, const float* gains,
                                     const float* bias)
    : shape_(shape), bias_(bias, bias + shape.outputs) {
  dnnl::memory::dims sizes{shape.outputs / shape.groups, shape.inputs / shape.groups, shape.kernel, shape.kernel};
  if (shape.groups > 1) sizes.insert(sizes.begin(), shape.groups);
  weight_layout_ = {sizes, shape.bf16 ? Type::bf16 : Type::f32, Tag::any};
  weight_layout_ = describe(shape.rows).weights_desc();
  weights_ = host.scratch<std::byte>(static_cast<Index>(weight_layout_.get_size()));

  // oneDNN's layouts have the outputs innermost, and it reorders several times faster from one that does too.
  const Extents groups{shape.groups, shape.outputs / shape.groups,
                       shape.inputs / shape.groups * shape.kernel * shape.kernel};
  const auto turned = host.scratch(groups.total());
  transpose(weights, groups, turned.get());
  for (Index row = 0; row < groups.outer * groups.inner; ++row) {
    multiply(&turned[row * groups.size], gains + row / groups.inner * groups.size, &turned[row * groups.size],
             groups.size);
  }
  dnnl::memory::dims strides{1, shape.kernel * shape.kernel * groups.size, shape.kernel * groups.size, groups.size};
  if (shape.groups > 1) strides.insert(strides.begin(), groups.size * groups.inner);
  reorder(host, {sizes, Type::f32, strides}, turned.get(), weight_layout_, weights_.get());
}

dnnl::convolution_forward::primitive_desc DirectConvolution::describe(Index rows) const {
  const auto output_size = [&](Index size) { return (size + 2 * shape_.padding - shape_.kernel) / shape_.stride + 1; };
  const Layout input({1, shape_.inputs, rows, shape_.columns}, shape_.bf16 ? Type::bf16 : Type::f32, Tag::nhwc);
  const Layout output({1, shape_.outputs, output_size(rows), output_size(shape_.columns)}, Type::f32, Tag::nhwc);
  dnnl::post_ops after;
  if (shape_.residual) after.append_binary(dnnl::algorithm::binary_add, output);
  if (shape_.relu) after.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
  dnnl::primitive_attr attributes = shareable_attributes();
  attributes.set_post_ops(after);
  const dnnl::memory::dims padding(2, shape_.padding);
  return {cpu_engine(),
          dnnl::prop_kind::forward_inference,
          dnnl::algorithm::convolution_direct,
          input,
          weight_layout_,
          Layout({shape_.outputs}, Type::f32, Tag::x),
          output,
          {shape_.stride, shape_.stride},
          padding,
          padding,
          attributes};
}

void DirectConvolution::operator()(Host host, Index rows, const void* input, const float* residual,
                                   float* output) const {
  std::unique_lock lock(mutex_);
  if (!primitives_.contains(rows)) {
    const auto description = describe(rows);
    if (std::string_view(description.impl_info_str()).starts_with("ref"))
      host.warn("oneDNN has only a slow kernel for a layer on this CPU");
    primitives_.emplace(rows, description);
  }
  const Primitive& primitive = primitives_.at(rows);
  lock.unlock();
  primitive(host, {{DNNL_ARG_SRC, input},
                   {DNNL_ARG_WEIGHTS, weights_.get()},
                   {DNNL_ARG_BIAS, bias_.data()},
                   {DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1, residual},
                   {DNNL_ARG_DST, output}});
}

}  // namespace sonoflow::kernels
