// Matrix products too small to repay a call to oneDNN, for kernels that Highway compiles.
#if defined(SONOFLOW_KERNELS_THIN_PRODUCT) == defined(HWY_TARGET_TOGGLE)
#ifdef SONOFLOW_KERNELS_THIN_PRODUCT
#undef SONOFLOW_KERNELS_THIN_PRODUCT
#else
#define SONOFLOW_KERNELS_THIN_PRODUCT
#endif

#include "nodes/kernels/matmul.hpp"
#include "nodes/kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {

/// out = left * right or, with Add, out += that. `right` and `out` have no gaps, and their columns are a multiple
/// of 16.
template <bool Add>
HWY_FLATTEN void thin_product(Matmul size, Operand left, const float* right, float* out) {
  constexpr int rows_together = lanes >= 16 ? 8 : 4;  // with two vectors each: as many sums as the registers hold
  const Index width = size.columns, row_step = left.transposed ? 1 : left.stride,
              depth_step = left.transposed ? left.stride : 1;
  for_each_block<rows_together>(size.rows, [=](Index row, auto rows) {
    for_each_block<2>(width / lanes, [=](Index vector, auto vectors) {
      float* corner = out + row * width + vector * lanes;
      Vector sums[rows()][vectors()];
      for (int r = 0; r < rows(); ++r) {
        for (int v = 0; v < vectors(); ++v) sums[r][v] = Add ? AllLanes::load(corner + r * width + v * lanes) : zero();
      }
      for (Index k = 0; k < size.depth; ++k) {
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
    });
  });
}

}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
