// Matrix products too small to repay a call to oneDNN, for kernels that Highway compiles.
#if defined(SONOFLOW_KERNELS_THIN_PRODUCT) == defined(HWY_TARGET_TOGGLE)
#ifdef SONOFLOW_KERNELS_THIN_PRODUCT
#undef SONOFLOW_KERNELS_THIN_PRODUCT
#else
#define SONOFLOW_KERNELS_THIN_PRODUCT
#endif

#include "nodes/kernels/product/matmul.hpp"
#include "nodes/kernels/vector/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {

/// The most rows that thin_product takes together, if it is Wide and if not. A multiple of them wastes nothing.
inline constexpr int wide_product_rows = 6, thin_product_rows = 8;

/// Stores left * right in `out`. `right` and `out` have no gaps, and their columns are a multiple of widest_vector.
/// Wide is for a series of matrices of 64 columns that do not fit in cache: it fetches the one after `right` meanwhile.
/// Each sum runs through the depth in order, so a row's bits do not depend on the other rows.
template <Store How, bool Wide = false>
HWY_FLATTEN void thin_product(const Matmul& size, const Operand& left, const float* right, float* out) {
  const Index width = size.columns, depth = size.depth;
  const float* factors = left.data;
  const Index row_step = left.transposed ? 1 : left.stride;
  const Index depth_step = left.transposed ? left.stride : 1;
  Index fetched = 0;
  const auto block = [&](Index row, auto rows, Index vector, auto vectors) {
    float* corner = out + row * width + vector * lanes;
    const float* ahead = right + (depth * width + fetched);
    const Index ahead_step = fetched < depth * width ? widest_vector : 0;
    fetched += depth * ahead_step;
    Vector sums[rows()][vectors()];
    for (int r = 0; r < rows(); ++r) {
      for (int v = 0; v < vectors(); ++v)
        sums[r][v] = How == Store::add ? AllLanes::load(corner + r * width + v * lanes) : zero();
    }
    for (Index k = 0; k < depth; ++k) {
      if constexpr (Wide) __builtin_prefetch(ahead + k * ahead_step, 0, 2);
      Vector values[vectors()];
      for (int v = 0; v < vectors(); ++v) values[v] = AllLanes::load(right + k * width + (vector + v) * lanes);
      for (int r = 0; r < rows(); ++r) {
        const Vector factor = splat(factors[(row + r) * row_step + k * depth_step]);
        for (int v = 0; v < vectors(); ++v) sums[r][v] = hn::MulAdd(factor, values[v], sums[r][v]);
      }
    }
    for (int r = 0; r < rows(); ++r) {
      for (int v = 0; v < vectors(); ++v) AllLanes::store(sums[r][v], corner + r * width + v * lanes);
    }
  };
  // As many sums as the registers hold. AVX-512 has 32 of them, and the other instruction sets 16.
  constexpr bool many_registers = lanes >= widest_vector;
  constexpr int most_vectors = Wide && many_registers ? 4 : 2;
  const auto strip = [&](Index row, auto rows) {
    for_each_block<most_vectors>(width / lanes, [&](Index vector, auto vectors) { block(row, rows, vector, vectors); });
  };
  if constexpr (Wide) {
    for_each_block<wide_product_rows, true>(size.rows, strip);
  } else {
    for_each_block<(many_registers ? thin_product_rows : thin_product_rows / 2)>(size.rows, strip);
  }
}

}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
