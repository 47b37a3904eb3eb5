#include "nodes/kernels/vector/row_norm.hpp"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/kernels/vector/row_norm.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

/// Takes the values of one row to a mean of 0 and a variance of 1.
struct Standardizer {
  Vector mean, gain;

  HWY_INLINE Vector operator()(Vector x) const { return (x - mean) * gain; }
};

HWY_INLINE Vector mean_of_lanes(Vector sums, Index width) {
  return hn::SumOfLanes(floats, sums) * splat(1 / static_cast<float>(width));
}

HWY_INLINE Standardizer standardizer_of(const RowNorm& norm, const float* x) {
  Vector sum = zero(), squares = zero();
  for_each_vector(norm.width, [&](Index i, auto at) { sum += at.load(x + i); });
  const Vector mean = mean_of_lanes(sum, norm.width);
  for_each_vector(norm.width, [&](Index i, auto at) {
    const Vector centred = at.used(at.load(x + i) - mean);
    squares = hn::MulAdd(centred, centred, squares);
  });
  return {mean, splat(1 / std::sqrt(hn::GetLane(mean_of_lanes(squares, norm.width)) + norm.epsilon))};
}

HWY_FLATTEN void normalize_each_row(RowNorm norm, const float* x, const float* scale, const float* shift, float* y) {
  for (Index row = 0; row < norm.rows; ++row, x += norm.width, y += norm.width) {
    const Standardizer standard = standardizer_of(norm, x);
    for_each_vector(norm.width, [&](Index i, auto at) {
      at.store(hn::MulAdd(standard(at.load(x + i)), at.load(scale + i), at.load(shift + i)), y + i);
    });
  }
}

HWY_FLATTEN void row_norm_gradient(RowNorm norm, const float* x, const float* scale, const float* slopes,
                                   RowNorm::Gradients gradients) {
  for (Index row = 0; row < norm.rows; ++row, x += norm.width, slopes += norm.width) {
    const Standardizer standard = standardizer_of(norm, x);
    Vector sum = zero(), products = zero();
    for_each_vector(norm.width, [&](Index i, auto at) {
      const Vector slope = at.load(slopes + i), value = at.used(standard(at.load(x + i)));
      const Vector scaled = slope * at.load(scale + i);
      sum += scaled;
      products = hn::MulAdd(scaled, value, products);
      if (gradients.scale == nullptr) return;
      at.store(hn::MulAdd(slope, value, at.load(gradients.scale + i)), gradients.scale + i);
      at.store(slope + at.load(gradients.shift + i), gradients.shift + i);
    });
    if (gradients.input == nullptr) continue;
    const Vector mean_slope = mean_of_lanes(sum, norm.width), mean_product = mean_of_lanes(products, norm.width);
    for_each_vector(norm.width, [&](Index i, auto at) {
      const Vector centred = hn::MulSub(at.load(slopes + i), at.load(scale + i), mean_slope);
      at.store(hn::NegMulAdd(standard(at.load(x + i)), mean_product, centred) * standard.gain,
               gradients.input + row * norm.width + i);
    });
  }
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

void RowNorm::forward(const float* x, const float* scale, const float* shift, float* y) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(normalize_each_row)(*this, x, scale, shift, y);
}

void RowNorm::backward(const float* x, const float* scale, const float* y_gradient, Gradients gradients) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(row_norm_gradient)(*this, x, scale, y_gradient, gradients);
}

}  // namespace sonoflow::kernels
#endif
