#include "nodes/kernels/product/few_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/kernels/product/few_rows.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

/// The sums of Rows x Vectors stay in registers. The pointers are to the block's own rows and columns.
template <int Rows, int Vectors, class Access>
HWY_INLINE void multiply_block(const Matmul& size, const float* left, const float* right, float* out, Access at) {
  Vector sums[Rows][Vectors];
  for (int r = 0; r < Rows; ++r) {
    for (int v = 0; v < Vectors; ++v) sums[r][v] = zero();
  }
  for (Index k = 0; k < size.depth; ++k, right += size.columns) {
    for (int v = 0; v < Vectors; ++v) {
      const Vector weights = at.load(right + v * lanes);
      for (int r = 0; r < Rows; ++r) sums[r][v] = hn::MulAdd(splat(left[r * size.depth + k]), weights, sums[r][v]);
    }
  }
  for (int r = 0; r < Rows; ++r) {
    for (int v = 0; v < Vectors; ++v) at.store(sums[r][v], out + r * size.columns + v * lanes);
  }
}

HWY_FLATTEN void few_rows_product(Matmul size, const float* left, const float* right, float* out) {
  constexpr int most_sums = lanes >= widest_vector ? 16 : 8;  // half of the registers
  for_each_block<4>(size.rows, [&](Index row, auto rows) {
    const float* own_left = left + row * size.depth;
    float* own_out = out + row * size.columns;
    for_each_block<std::min(most_sums / rows(), 8)>(size.columns / lanes, [&](Index vector, auto vectors) {
      multiply_block<rows(), vectors()>(size, own_left, right + vector * lanes, own_out + vector * lanes, AllLanes{});
    });
    const Index rest = size.columns % lanes, done = size.columns - rest;
    if (rest > 0)
      multiply_block<rows(), 1>(size, own_left, right + done, own_out + done,
                                SomeLanes{static_cast<std::size_t>(rest)});
  });
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

void multiply_few_rows(const Matmul& size, const float* left, const float* right, float* out) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(few_rows_product)(size, left, right, out);
}

}  // namespace sonoflow::kernels
#endif
