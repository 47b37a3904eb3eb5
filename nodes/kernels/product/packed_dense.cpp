#include "nodes/kernels/product/packed_dense.hpp"

namespace sonoflow::kernels {

using Tag = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;

PackedDense::PackedDense(Host host, const Shape& shape, const float* weights, const float* gains, const float* bias)
    : shape_(shape),
      weight_layout_({shape.inputs, shape.outputs}, shape.bf16 ? Type::bf16 : Type::f32, Tag::any),
      bias_(bias, bias + shape.outputs) {
  constexpr Index usual_rows = 16;
  weight_layout_ = describe(usual_rows).weights_desc();
  weights_ = pack_weights(host, weights, {1, shape.outputs, shape.inputs}, gains, {shape.outputs, 1}, weight_layout_);
}

dnnl::matmul::primitive_desc PackedDense::describe(Index rows) const {
  dnnl::post_ops after;
  if (shape_.relu) after.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
  return {cpu_engine(),
          {{rows, shape_.inputs}, weight_layout_.get_data_type(), Tag::ab},
          weight_layout_,
          {{1, shape_.outputs}, Type::f32, Tag::ab},
          {{rows, shape_.outputs}, Type::f32, Tag::ab},
          shareable_attributes(after)};
}

void PackedDense::operator()(Host host, Index rows, const void* input, float* output) const {
  const Primitive product(host, describe(rows));  // oneDNN keeps what it has compiled
  product(host, {{DNNL_ARG_SRC, input},
                 {DNNL_ARG_WEIGHTS, weights_.get()},
                 {DNNL_ARG_BIAS, bias_.data()},
                 {DNNL_ARG_DST, output}});
}

}  // namespace sonoflow::kernels
