#include "nodes/kernels/product/matmul.hpp"

#include <oneapi/dnnl/dnnl.h>

#include <array>

#include "nodes/kernels/product/banded.hpp"
#include "nodes/kernels/product/one_thread.hpp"

namespace sonoflow::kernels {
namespace {

// sgemm reaches the FMA limit at our sizes and, unlike the matmul primitive, compiles nothing per shape.
void product(const Matmul& size, Operand left, Operand right, float kept_share, float* out, Index out_stride) {
  hold_onednn_to_this_thread();
  const dnnl_status_t status =
      dnnl_sgemm(left.transposed ? 'T' : 'N', right.transposed ? 'T' : 'N', size.rows, size.columns, size.depth, 1,
                 left.data, left.stride, right.data, right.stride, kept_share, out, out_stride);
  if (status != dnnl_success) fail("oneDNN's matrix product failed with status ", status);
}

}  // namespace

void Matmul::assign(Operand left, Operand right, float* out, Index out_stride) const {
  // sgemm's first call compiles its kernels, which takes longer than a small model does on a file.
  if (rows == 1 && !left.transposed && !right.transposed && right.stride == columns && columns <= 64)
    return mix_rows(std::array{Band{0, depth, 0}}, left.data, right.data, columns, out);
  product(*this, left, right, 0, out, out_stride);
}

void Matmul::add(Operand left, Operand right, float* out, Index out_stride) const {
  product(*this, left, right, 1, out, out_stride);
}

}  // namespace sonoflow::kernels
