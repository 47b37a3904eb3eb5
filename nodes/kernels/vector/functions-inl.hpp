// Functions of vectors that keep NaN, which Highway's own turn into ordinary numbers.
#if defined(SONOFLOW_KERNELS_FUNCTIONS) == defined(HWY_TARGET_TOGGLE)
#ifdef SONOFLOW_KERNELS_FUNCTIONS
#undef SONOFLOW_KERNELS_FUNCTIONS
#else
#define SONOFLOW_KERNELS_FUNCTIONS
#endif

#include <numbers>

#include "nodes/kernels/vector/vectors-inl.hpp"
// Needs highway.h first.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {

/// `result`, or NaN where `x` is.
HWY_INLINE Vector keeping_nan(Vector x, Vector result) { return hn::IfThenElse(hn::IsNaN(x), x, result); }

HWY_INLINE Vector larger(Vector a, Vector b) { return hn::IfThenElse(hn::Or(b > a, hn::IsNaN(b)), b, a); }

/// The coefficients start with the constant one.
template <class... Higher>
HWY_INLINE Vector polynomial(Vector x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(constant);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, splat(constant));
  }
}

/// e^x for x that is not positive, within 3e-7 of itself, and 0 below -87. It takes half the work of Highway's Exp.
HWY_INLINE Vector decay(Vector x) {
  // Adding this rounds to a whole number n, and leaves the exponent of 2^n in the lowest bits.
  const Vector rounder = splat(0x1.8p23F + 127);
  const Vector rounded = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), rounder);
  const Vector n = rounded - rounder;
  const Vector power_of_two =
      hn::BitCast(floats, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>(), rounded)));
  constexpr float coarse_ln2 = 0x1.63p-1F;  // so short that its products with n are exact
  constexpr auto rest_of_ln2 = static_cast<float>(std::numbers::ln2 - coarse_ln2);
  const Vector r = hn::NegMulAdd(n, splat(rest_of_ln2), hn::NegMulAdd(n, splat(coarse_ln2), x));
  const Vector series = polynomial(r, 1.0F, 1.0F, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720);
  return hn::IfThenZeroElse(x < splat(-87), series * power_of_two);
}

HWY_INLINE Vector logistic(Vector x) {
  return keeping_nan(x, splat(1) / (splat(1) + hn::Exp(floats, hn::Min(hn::Neg(x), splat(80)))));
}

}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
