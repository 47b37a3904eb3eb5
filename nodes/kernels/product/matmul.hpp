// The matrix product, on the calling thread. linear.hpp builds a layer from it, for any number of threads.
#pragma once

#include "nodes/kernels/product/precision.hpp"

namespace sonoflow::kernels {

/// The floats in a vector of the widest instruction set, and in a cache line.
inline constexpr Index widest_vector = 16;

/// What a product does with the values that its result's place holds.
enum class Store : std::uint8_t { assign, add };

/// A row-major matrix whose rows start `stride` elements apart.
struct Operand {
  const float* data;
  Index stride;
  bool transposed = false;
};

inline Operand transposed(const float* data, Index stride) { return {data, stride, true}; }

/// Like Operand, for a matrix of any precision that starts at element `first` of a factor.
struct FactorPart {
  const Factor* factor;
  Index first, stride;
  bool transposed = false;
};

/// out[rows][columns] = left[rows][depth] * right[depth][columns]
///
/// It chooses its algorithm: our own loop where the product is too thin to repay a call to oneDNN, oneDNN's sgemm for
/// other floats, and oneDNN's matmul primitive for other precisions.
struct Matmul {
  Index rows, columns, depth;

  void assign(Operand left, Operand right, float* out, Index out_stride) const;
  void add(Operand left, Operand right, float* out, Index out_stride) const;

  /// For two factors of the same precision, and a result without gaps between its rows.
  void compute(Host host, FactorPart left, FactorPart right, Store store, float* out) const;
};

}  // namespace sonoflow::kernels
