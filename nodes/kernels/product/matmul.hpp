// Matrix products by oneDNN, on the calling thread.
#pragma once

#include <sonoflow/spec.hpp>

namespace sonoflow::kernels {

/// Rows that our own product takes together when it is wide, so a multiple of this wastes nothing.
inline constexpr int wide_product_rows = 6;

/// A row-major matrix whose rows start `stride` elements apart.
struct Operand {
  const float* data;
  Index stride;
  bool transposed = false;
};

inline Operand transposed(const float* data, Index stride) { return {data, stride, true}; }

/// out[rows][columns] = left[rows][depth] * right[depth][columns]
struct Matmul {
  Index rows, columns, depth;

  void assign(Operand left, Operand right, float* out, Index out_stride) const;
  void add(Operand left, Operand right, float* out, Index out_stride) const;
};

}  // namespace sonoflow::kernels
