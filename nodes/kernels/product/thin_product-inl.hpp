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

/// out = left * right or, with Add, out += that. `right` and `out` have no gaps, and their columns are a multiple
/// of 16. With Ahead, it fetches the matrix that follows `right` in memory meanwhile.
template <bool Add, bool Ahead = false>
HWY_FLATTEN void thin_product(Matmul size, Operand left, const float* right, float* out) {
  const Index width = size.columns, row_step = left.transposed ? 1 : left.stride,
              depth_step = left.transposed ? left.stride : 1;
  Index fetched = 0;
  const auto block = [&](Index row, auto rows, Index vector, auto vectors) {
    float* corner = out + row * width + vector * lanes;
    const float* ahead = right + (size.depth * width + fetched);
    const Index ahead_step = fetched < size.depth * width ? 16 : 0;
    fetched += size.depth * ahead_step;
    Vector sums[rows()][vectors()];
    for (int r = 0; r < rows(); ++r) {
      for (int v = 0; v < vectors(); ++v) sums[r][v] = Add ? AllLanes::load(corner + r * width + v * lanes) : zero();
    }
    for (Index k = 0; k < size.depth; ++k) {
      if constexpr (Ahead) __builtin_prefetch(ahead + k * ahead_step, 0, 2);
      Vector values[vectors()];
      for (int v = 0; v < vectors(); ++v) values[v] = AllLanes::load(right + k * width + (vector + v) * lanes);
      for (int r = 0; r < rows(); ++r) {
        const Vector factor = splat(left.data[(row + r) * row_step + k * depth_step]);
        for (int v = 0; v < vectors(); ++v) sums[r][v] = hn::MulAdd(factor, values[v], sums[r][v]);
      }
    }
    for (int r = 0; r < rows(); ++r) {
      for (int v = 0; v < vectors(); ++v) AllLanes::store(sums[r][v], corner + r * width + v * lanes);
    }
  };
  // As many sums as the registers hold. The shape suits the wide matrices that Ahead is for, or thin ones.
  constexpr int most_vectors = Ahead && lanes >= 16 ? 4 : 2;
  const auto strip = [&](Index row, auto rows) {
    for_each_block<most_vectors>(width / lanes, [&](Index vector, auto vectors) { block(row, rows, vector, vectors); });
  };
  if constexpr (Ahead) {
    for_each_block<wide_product_rows, true>(size.rows, strip);
  } else {
    for_each_block<(lanes >= 16 ? 8 : 4)>(size.rows, strip);
  }
}

}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
