#include "nodes/kernels/product/matmul.hpp"

#include <array>

#include "nodes/kernels/product/banded.hpp"
#include "nodes/kernels/product/one_thread.hpp"
#include "nodes/kernels/product/primitives.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/kernels/product/matmul.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/product/thin_product-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

void assign_thin(Matmul size, Operand left, const float* right, float* out) {
  thin_product<Store::assign>(size, left, right, out);
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {
namespace {

// Within these limits our own loops beat sgemm, as measured on the layers of the bundled DCNNs.
constexpr Index most_thin_columns = 64;
constexpr Index most_thin_left_size = 2047;

// sgemm reaches the FMA limit at our sizes and, unlike the matmul primitive, compiles nothing per shape.
void by_sgemm(const Matmul& size, Operand left, Operand right, Store store, float* out, Index out_stride) {
  hold_onednn_to_this_thread();
  const float kept_share = store == Store::add ? 1 : 0;
  const dnnl_status_t status =
      dnnl_sgemm(left.transposed ? 'T' : 'N', right.transposed ? 'T' : 'N', size.rows, size.columns, size.depth, 1,
                 left.data, left.stride, right.data, right.stride, kept_share, out, out_stride);
  if (status != dnnl_success) fail("oneDNN's matrix product failed with status ", status);
}

dnnl::memory::desc layout_of(FactorPart part, Index rows, Index columns) {
  using Sizes = dnnl::memory::dims;
  const Sizes strides = part.transposed ? Sizes{1, part.stride} : Sizes{part.stride, 1};
  return {{rows, columns}, data_type_of(part.factor->precision()), strides};
}

void by_primitive(Host host, const Matmul& size, FactorPart left, FactorPart right, Store store, float* out) {
  dnnl::post_ops after;
  if (store == Store::add) after.append_sum();
  const dnnl::memory::desc result({size.rows, size.columns}, dnnl::memory::data_type::f32,
                                  dnnl::memory::format_tag::ab);
  const dnnl::matmul::primitive_desc description(cpu_engine(), layout_of(left, size.rows, size.depth),
                                                 layout_of(right, size.depth, size.columns), result,
                                                 shareable_attributes(after));
  const Primitive product(host, description);
  product(host, {{DNNL_ARG_SRC, left.factor->at(left.first)},
                 {DNNL_ARG_WEIGHTS, right.factor->at(right.first)},
                 {DNNL_ARG_DST, out}});
}

Operand as_floats(FactorPart part) {
  return {static_cast<const float*>(part.factor->at(part.first)), part.stride, part.transposed};
}

}  // namespace

void Matmul::assign(Operand left, Operand right, float* out, Index out_stride) const {
  const bool is_narrow =
      !left.transposed && !right.transposed && right.stride == columns && columns <= most_thin_columns;
  const bool is_thin = out_stride == columns && columns % widest_vector == 0 && rows * depth <= most_thin_left_size;
  if (is_narrow && rows == 1) {
    // sgemm's first call compiles its kernels, which takes longer than a small model does on a file.
    const std::array whole_row{Band{.first_bin = 0, .size = depth, .first_weight = 0}};
    mix_rows(whole_row, left.data, right.data, columns, out);
  } else if (is_narrow && is_thin) {
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(assign_thin)(*this, left, right.data, out);
  } else {
    by_sgemm(*this, left, right, Store::assign, out, out_stride);
  }
}

void Matmul::add(Operand left, Operand right, float* out, Index out_stride) const {
  by_sgemm(*this, left, right, Store::add, out, out_stride);
}

void Matmul::compute(Host host, FactorPart left, FactorPart right, Store store, float* out) const {
  if (left.factor->precision() != Precision::f32) {
    by_primitive(host, *this, left, right, store, out);
  } else if (store == Store::add) {
    add(as_floats(left), as_floats(right), out, columns);
  } else {
    assign(as_floats(left), as_floats(right), out, columns);
  }
}

}  // namespace sonoflow::kernels
#endif
