#include "nodes/signal/sample_statistics.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/signal/sample_statistics.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

double sum_of_squares(const float* samples, Index count) {
  constexpr Index piece = 512;  // few enough to add up in floats
  double sum = 0;
  for (Index first = 0; first < count; first += piece) {
    Vector part = zero();
    for_each_vector(std::min(piece, count - first), [&](Index i, auto at) {
      const Vector x = at.load(samples + first + i);
      part = hn::MulAdd(x, x, part);
    });
    sum += total(part);
  }
  return sum;
}

Index count_crossings(const float* samples, Index count) {
  const Vector least_positive = splat(-1e-10F);
  Index crossings = 0;
  for_each_vector(count - 1, [&](Index i, auto at) {
    const auto differs = hn::Xor(at.load(samples + i) < least_positive, at.load(samples + i + 1) < least_positive);
    crossings += static_cast<Index>(hn::CountTrue(floats, differs));
  });
  return crossings;
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

double sum_of_squares(const float* samples, Index count) {
  HWY_EXPORT_T(Table, sum_of_squares);
  return HWY_DYNAMIC_DISPATCH_T(Table)(samples, count);
}

Index count_crossings(const float* samples, Index count) {
  HWY_EXPORT_T(Table, count_crossings);
  return HWY_DYNAMIC_DISPATCH_T(Table)(samples, count);
}

}  // namespace sonoflow::kernels
#endif
