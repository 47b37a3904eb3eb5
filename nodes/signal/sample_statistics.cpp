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
  constexpr Index piece = 2048;  // few enough to add up in floats
  constexpr int chains = 4;      // of sums, which do not wait for each other
  double sum = 0;
  for (Index first = 0; first < count; first += piece) {
    const Index end = std::min(first + piece, count);
    Vector parts[chains];
    for (Vector& part : parts) part = zero();
    Index next = first;
    for (; next + chains * lanes <= end; next += chains * lanes) {
      HWY_UNROLL(4)
      for (int chain = 0; chain < chains; ++chain) {
        const Vector x = hn::LoadU(floats, samples + next + chain * lanes);
        parts[chain] = hn::MulAdd(x, x, parts[chain]);
      }
    }
    Vector all = (parts[0] + parts[1]) + (parts[2] + parts[3]);
    for_each_vector(end - next, [&](Index i, auto at) {
      const Vector x = at.load(samples + next + i);
      all = hn::MulAdd(x, x, all);
    });
    sum += total(all);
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
