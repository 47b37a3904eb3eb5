#include "engine/runtime/vector_math.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/runtime/vector_math.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sonoflow::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class Body>
HWY_INLINE void for_each_vector(Index count, const Body& body) {
  constexpr hn::ScalableTag<float> whole;
  constexpr Index lanes = hn::MaxLanes(whole);
  Index i = 0;
  for (; i + lanes <= count; i += lanes) body(whole, i);
  for (; i < count; ++i) body(hn::CappedTag<float, 1>(), i);
}

void add(const float* values, float* sum, Index count) {
  for_each_vector(count,
                  [=](auto d, Index i) { hn::StoreU(hn::LoadU(d, values + i) + hn::LoadU(d, sum + i), d, sum + i); });
}

double sum_of_squares(const float* values, Index count) {
  constexpr hn::ScalableTag<double> doubles;
  constexpr hn::Rebind<float, decltype(doubles)> floats;
  auto sum = hn::Zero(doubles);
  for (Index i = 0; i < count; i += Index{hn::MaxLanes(doubles)}) {
    const auto value = hn::PromoteTo(doubles, hn::LoadN(floats, values + i, count - i));
    sum = hn::MulAdd(value, value, sum);
  }
  return hn::ReduceSum(doubles, sum);
}

void adaptive_step(AdaptiveStep step, float* gradient, float* mean, float* square, float* weight, Index count) {
  for_each_vector(count, [=](auto d, Index i) {
    const auto g = hn::LoadU(d, gradient + i) * hn::Set(d, step.gradient_scale);
    const auto m = hn::MulAdd(hn::LoadU(d, mean + i), hn::Set(d, step.mean_decay), g * hn::Set(d, 1 - step.mean_decay));
    const auto v =
        hn::MulAdd(hn::LoadU(d, square + i), hn::Set(d, step.square_decay), g * g * hn::Set(d, 1 - step.square_decay));
    const auto spread = hn::Sqrt(v + hn::Set(d, step.inner_epsilon)) + hn::Set(d, step.outer_epsilon);
    hn::StoreU(hn::NegMulAdd(m / spread, hn::Set(d, step.rate), hn::LoadU(d, weight + i)), d, weight + i);
    hn::StoreU(m, d, mean + i);
    hn::StoreU(v, d, square + i);
    hn::StoreU(hn::Zero(d), d, gradient + i);
  });
}

}  // namespace
}  // namespace sonoflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow {

void add(const float* values, float* sum, Index count) { HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(add)(values, sum, count); }

double sum_of_squares(const float* values, Index count) {
  HWY_EXPORT(sum_of_squares);
  return HWY_DYNAMIC_DISPATCH(sum_of_squares)(values, count);
}

void AdaptiveStep::apply(float* gradient, float* mean, float* square, float* weight, Index count) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(adaptive_step)(*this, gradient, mean, square, weight, count);
}

}  // namespace sonoflow
#endif
