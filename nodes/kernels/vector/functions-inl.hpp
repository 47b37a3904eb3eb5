// Functions of vectors that keep NaN, which Highway's own turn into ordinary numbers.
#if defined(SONOFLOW_KERNELS_FUNCTIONS) == defined(HWY_TARGET_TOGGLE)
#ifdef SONOFLOW_KERNELS_FUNCTIONS
#undef SONOFLOW_KERNELS_FUNCTIONS
#else
#define SONOFLOW_KERNELS_FUNCTIONS
#endif

#include "nodes/kernels/vector/vectors-inl.hpp"
// Needs highway.h first.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {

/// `result`, or NaN where `x` is.
HWY_INLINE Vector keeping_nan(Vector x, Vector result) { return hn::IfThenElse(hn::IsNaN(x), x, result); }

HWY_INLINE Vector larger(Vector a, Vector b) { return hn::IfThenElse(hn::Or(b > a, hn::IsNaN(b)), b, a); }

/// For x up to 104.
HWY_INLINE Vector power_of_e(Vector x) { return keeping_nan(x, hn::Exp(floats, x)); }

HWY_INLINE Vector logistic(Vector x) {
  return keeping_nan(x, splat(1) / (splat(1) + hn::Exp(floats, hn::Min(hn::Neg(x), splat(80)))));
}

}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
