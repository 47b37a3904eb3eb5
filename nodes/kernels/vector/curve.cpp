#include "nodes/kernels/vector/curve.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "nodes/kernels/vector/pointwise.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/kernels/vector/curve.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/functions-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

/// Overflows to infinity.
HWY_INLINE Vector any_power_of_e(Vector x) { return keeping_nan(x, hn::Exp(floats, hn::Min(x, splat(100)))); }

/// Of the standard normal distribution.
struct Normal {
  Vector cumulative, density;
};

/// By formula 7.1.26 of Abramowitz and Stegun.
HWY_INLINE Normal normal_at(Vector x) {
  constexpr float root_of_half = std::numbers::sqrt2_v<float> / 2;
  const Vector bell = decay(x * x * splat(-0.5F));
  const Vector t = splat(1) / hn::MulAdd(hn::Abs(x), splat(0.3275911F * root_of_half), splat(1));
  const Vector series =
      polynomial(t, 0.254829592F / 2, -0.284496736F / 2, 1.421413741F / 2, -1.453152027F / 2, 1.061405429F / 2);
  const Vector tail = series * t * bell;
  return {hn::IfThenElse(x < zero(), tail, splat(1) - tail),
          bell * splat(std::numbers::inv_sqrtpi_v<float> * root_of_half)};
}

template <class Formula>
HWY_INLINE void map_values(const float* x, float* out, Index count, const Formula& formula) {
  for_each_vector(count, [&](Index i, auto at) { at.store(formula(at.load(x + i)), out + i); });
}

/// |x|^exponent, times `of_minus_one` where x is negative.
HWY_NOINLINE HWY_FLATTEN void raise(const float* values, float exponent, float of_minus_one, float* out, Index count) {
  const float of_zero = std::pow(0.0F, exponent);
  const float of_infinity = std::pow(std::numeric_limits<float>::infinity(), exponent);
  map_values(values, out, count, [=](Vector x) {
    Vector result = any_power_of_e(hn::Log(floats, hn::Abs(x)) * splat(exponent));
    result = hn::IfThenElse(x == zero(), splat(of_zero), result);
    result = hn::IfThenElse(hn::IsInf(x), splat(of_infinity), result);
    return keeping_nan(x, hn::IfThenElse(x < zero(), result * splat(of_minus_one), result));
  });
}

HWY_FLATTEN void apply_curve(Curve curve, const float* values, float* out, Index count) {
  const auto each = [=](const auto& formula) { map_values(values, out, count, formula); };
  switch (curve.function) {
    case Function::none:
      if (out != values) std::copy_n(values, count, out);
      return;
    case Function::relu:
      return pass_positive(values, values, out, count);
    case Function::leaky_relu:
      return each([=](Vector x) { return hn::IfThenElse(x > zero(), x, x * splat(curve.leak)); });
    case Function::gelu:
      return each([](Vector x) { return x * normal_at(x).cumulative; });
    case Function::silu:
      return each([](Vector x) { return x * logistic(x); });
    case Function::sigmoid:
      return each([](Vector x) { return logistic(x); });
    case Function::tanh:
      return each([](Vector x) { return keeping_nan(x, hn::Tanh(floats, x)); });
    case Function::softplus:
      return each([](Vector x) {
        return keeping_nan(x, hn::Max(x, zero()) + hn::Log1p(floats, hn::Exp(floats, hn::Neg(hn::Abs(x)))));
      });
    case Function::abs:
      return each([](Vector x) { return hn::Abs(x); });
    case Function::square:
      return each([](Vector x) { return x * x; });
    case Function::sqrt:
      return each([](Vector x) { return hn::Sqrt(x); });
    case Function::cbrt:
      return raise(values, 1.0F / 3, -1, out, count);
    case Function::exp:
      return each([](Vector x) { return any_power_of_e(x); });
    case Function::log:
      return Logarithm{std::numeric_limits<float>::min()}.apply(values, out, count);
    case Function::reciprocal:
      return each([](Vector x) { return splat(1) / x; });
    case Function::power:
      return raise(values, curve.exponent, std::pow(-1.0F, curve.exponent), out, count);
  }
}

void power_gradient(float exponent, const float* x, const float* output_gradient, float* out, Index count) {
  constexpr Index piece = 256;
  float powers[piece];
  const Vector slope_at_zero = splat(exponent == 1 ? 1 : 0);
  for (Index first = 0; first < count; first += piece) {
    const Index size = std::min(piece, count - first);
    raise(x + first, exponent - 1, std::pow(-1.0F, exponent - 1), powers, size);
    for_each_vector(size, [&](Index i, auto at) {
      const auto is_zero = at.load(x + first + i) == zero();
      const Vector slope = hn::IfThenElse(is_zero, slope_at_zero, at.load(powers + i) * splat(exponent));
      at.store(at.load(output_gradient + first + i) * slope, out + first + i);
    });
  }
}

/// A slope's argument is x if it is the curve's input, and y if it is the output.
HWY_FLATTEN void curve_gradient(Curve curve, const float* known, const float* output_gradient, float* out,
                                Index count) {
  const auto times = [=](const auto& slope) {
    for_each_vector(
        count, [&](Index i, auto at) { at.store(at.load(output_gradient + i) * slope(at.load(known + i)), out + i); });
  };
  switch (curve.function) {
    case Function::none:
      if (out != output_gradient) std::copy_n(output_gradient, count, out);
      return;
    case Function::relu:
      return pass_positive(known, output_gradient, out, count);
    case Function::leaky_relu:
      return times([=](Vector y) { return hn::IfThenElse(y > zero(), splat(1), splat(curve.leak)); });
    case Function::gelu:
      return times([](Vector x) {
        const Normal normal = normal_at(x);
        return hn::MulAdd(x, normal.density, normal.cumulative);
      });
    case Function::silu:
      return times([](Vector x) {
        const Vector gate = logistic(x);
        return hn::MulAdd(x * gate, splat(1) - gate, gate);
      });
    case Function::sigmoid:
      return for_each_vector(count, [=](Index i, auto at) {
        const Vector y = at.load(known + i);
        at.store(at.load(output_gradient + i) * y * (splat(1) - y), out + i);
      });
    case Function::tanh:
      return times([](Vector y) { return hn::NegMulAdd(y, y, splat(1)); });
    case Function::softplus:
      return times([](Vector x) { return logistic(x); });
    case Function::abs:
      return times([](Vector x) { return hn::IfThenZeroElse(x == zero(), hn::CopySign(splat(1), x)); });
    case Function::square:
      return times([](Vector x) { return x + x; });
    case Function::sqrt:
      return times([](Vector y) { return hn::IfThenZeroElse(y == zero(), splat(0.5F) / y); });
    case Function::cbrt:
      return times([](Vector y) { return hn::IfThenZeroElse(y == zero(), splat(1.0F / 3) / (y * y)); });
    case Function::exp:
      return times([](Vector y) { return y; });
    case Function::log:
      return Logarithm{std::numeric_limits<float>::min()}.gradient(known, output_gradient, out, count);
    case Function::reciprocal:
      return times([](Vector y) { return hn::Neg(y * y); });
    case Function::power:
      return power_gradient(curve.exponent, known, output_gradient, out, count);
  }
}

void scale_and_shift(const float* values, float scale, float offset, float* out, Index count) {
  map_values(values, out, count, [=](Vector x) { return hn::MulAdd(x, splat(scale), splat(offset)); });
}

void clamp_values(Limits limits, float* values, Index count) {
  map_values(values, values, count,
             [=](Vector x) { return keeping_nan(x, hn::Clamp(x, splat(limits.lowest), splat(limits.highest))); });
}

void stop_at_limits(Limits limits, const float* clamped, float* gradient, Index count) {
  for_each_vector(count, [=](Index i, auto at) {
    const Vector y = at.load(clamped + i);
    const auto is_held = hn::Or(y <= splat(limits.lowest), y >= splat(limits.highest));
    at.store(hn::IfThenZeroElse(is_held, at.load(gradient + i)), gradient + i);
  });
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

void Curve::apply(const float* x, float* out, Index count) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(apply_curve)(*this, x, out, count);
}

bool Curve::gradient_reads_input() const {
  using enum Function;
  constexpr std::array reading{gelu, silu, softplus, abs, square, log, power};
  return std::ranges::find(reading, function) != reading.end();
}

void Curve::gradient(const float* input_or_output, const float* output_gradient, float* out, Index count) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(curve_gradient)(*this, input_or_output, output_gradient, out, count);
}

void scale_and_shift(const float* x, float scale, float offset, float* out, Index count) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(scale_and_shift)(x, scale, offset, out, count);
}

void Limits::clamp(float* values, Index count) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(clamp_values)(*this, values, count);
}

void Limits::stop_gradient(const float* clamped, float* gradient, Index count) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(stop_at_limits)(*this, clamped, gradient, count);
}

}  // namespace sonoflow::kernels
#endif
