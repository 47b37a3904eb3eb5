#include "nodes/kernels/vector/softmax.hpp"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/kernels/vector/softmax.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/functions-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

/// In every lane. NaN may be passed over.
HWY_INLINE Vector largest_of(const float* scores, Index count) {
  Vector even = splat(scores[0]), odd = even;  // two chains hide the latency of one
  Index i = 0;
  for (; i + 2 * lanes <= count; i += 2 * lanes) {
    even = hn::Max(even, AllLanes::load(scores + i));
    odd = hn::Max(odd, AllLanes::load(scores + i + lanes));
  }
  for (; i < count; i += lanes) even = hn::Max(even, hn::LoadNOr(even, floats, scores + i, count - i));
  return hn::MaxOfLanes(floats, hn::Max(even, odd));
}

HWY_FLATTEN void normalize_rows(const float* scores, Extents rows, bool log, float* out) {
  for (Index row = 0; row < rows.outer; ++row, scores += rows.size, out += rows.size) {
    const Vector largest = largest_of(scores, rows.size);
    Vector sum = zero();
    for_each_vector(rows.size, [&](Index i, auto at) {
      const Vector below = at.load(scores + i) - largest, power = at.used(decay(below));
      sum += power;
      at.store(log ? below : power, out + i);
    });
    const Vector gain = splat(log ? 1 : 1 / total(sum)), shift = splat(log ? -std::log(total(sum)) : 0);
    for_each_vector(rows.size, [&](Index i, auto at) { at.store(hn::MulAdd(at.load(out + i), gain, shift), out + i); });
  }
}

HWY_FLATTEN void gradient_of_rows(const float* y, const float* slopes, Extents rows, bool log, float* out) {
  for (Index row = 0; row < rows.outer; ++row, y += rows.size, slopes += rows.size, out += rows.size) {
    Vector sum = zero();
    for_each_vector(rows.size, [&](Index i, auto at) {
      sum = hn::MulAdd(at.load(slopes + i), log ? splat(1) : at.load(y + i), sum);
    });
    sum = hn::SumOfLanes(floats, sum);
    for_each_vector(rows.size, [&](Index i, auto at) {
      const Vector slope = at.load(slopes + i), value = at.load(y + i);
      at.store(log ? hn::NegMulAdd(decay(value), sum, slope) : value * (slope - sum), out + i);
    });
  }
}

float binary_cross_entropy(const float* scores, const float* targets, Index count) {
  Vector sum = zero();
  for_each_vector(count, [&](Index i, auto at) {
    const Vector score = at.load(scores + i), rest = hn::Log1p(floats, hn::Exp(floats, hn::Neg(hn::Abs(score))));
    sum += at.used(hn::NegMulAdd(score, at.load(targets + i), hn::Max(score, zero())) + rest);
  });
  return total(sum);
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

void softmax(const float* scores, Extents rows, float* out) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(normalize_rows)(scores, rows, false, out);
}

void log_softmax(const float* scores, Extents rows, float* out) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(normalize_rows)(scores, rows, true, out);
}

void softmax_gradient(const float* probabilities, const float* output_gradient, Extents rows, float* out) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(gradient_of_rows)(probabilities, output_gradient, rows, false, out);
}

void log_softmax_gradient(const float* logs, const float* output_gradient, Extents rows, float* out) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(gradient_of_rows)(logs, output_gradient, rows, true, out);
}

float binary_cross_entropy(const float* scores, const float* targets, Index count) {
  HWY_EXPORT(binary_cross_entropy);
  return HWY_DYNAMIC_DISPATCH(binary_cross_entropy)(scores, targets, count);
}

}  // namespace sonoflow::kernels
#endif
