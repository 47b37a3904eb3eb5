#include "nodes/kernels/vector/pointwise.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/kernels/vector/pointwise.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/vectors-inl.hpp"
// Needs highway.h first.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

void multiply(const float* a, const float* b, float* out, Index count) {
  for_each_vector(count, [=](Index i, auto at) { at.store(at.load(a + i) * at.load(b + i), out + i); });
}

void add_product(const float* a, const float* b, float* sum, Index count) {
  for_each_vector(count, [=](Index i, auto at) {
    at.store(hn::MulAdd(at.load(a + i), at.load(b + i), at.load(sum + i)), sum + i);
  });
}

void add_scaled(const float* x, float factor, float* sum, Index count) {
  for_each_vector(
      count, [=](Index i, auto at) { at.store(hn::MulAdd(at.load(x + i), splat(factor), at.load(sum + i)), sum + i); });
}

HWY_FLATTEN void add_rows(const float* x, Index rows, Index width, float factor, float* sum) {
  for_each_block<8>(rows, [=](Index first, auto count) {
    for_each_vector(width, [=](Index i, auto at) {
      Vector part = zero();
      for (Index row = first; row < first + count(); ++row) part += at.load(x + row * width + i);
      at.store(hn::MulAdd(part, splat(factor), at.load(sum + i)), sum + i);
    });
  });
}

void pass_positive(const float* gate, const float* values, float* out, Index count) {
  for_each_vector(count, [=](Index i, auto at) {
    at.store(hn::IfThenZeroElse(at.load(gate + i) <= zero(), at.load(values + i)), out + i);
  });
}

void exponential(const float* x, float* out, Index count) {
  for_each_vector(count, [=](Index i, auto at) { at.store(hn::Exp(floats, at.load(x + i)), out + i); });
}

void to_bf16(const float* x, std::uint16_t* out, Index count) {
  static constexpr hn::Rebind<hwy::bfloat16_t, Floats> halves;
  for_each_vector(count, [=](Index i, auto at) {
    hn::StoreN(hn::DemoteTo(halves, at.load(x + i)), halves, reinterpret_cast<hwy::bfloat16_t*>(out + i), count - i);
  });
}

void logarithm(Logarithm log, const float* x, float* out, Index count) {
  for_each_vector(count, [=](Index i, auto at) {
    const Vector value = at.load(x + i) + splat(log.offset);
    const Vector result = hn::Log(floats, hn::Max(value, splat(log.floor))) * splat(log.factor);
    // Highway's Log turns NaN and infinity into ordinary numbers, which would hide them.
    at.store(hn::IfThenElse(hn::IsFinite(value), result, value), out + i);
  });
}

void logarithm_gradient(Logarithm log, const float* x, const float* output_gradient, float* out, Index count) {
  for_each_vector(count, [=](Index i, auto at) {
    const Vector value = at.load(x + i) + splat(log.offset);
    const Vector slope = hn::IfThenElseZero(value > splat(log.floor), splat(log.factor) / value);
    at.store(at.load(output_gradient + i) * slope, out + i);
  });
}

void dropout(const float* x, float* out, Index count, double rate, std::uint64_t key) {
  static constexpr hn::RebindToUnsigned<Floats> words;
  const auto threshold = static_cast<std::uint32_t>(rate * 0x1p32);
  const auto gain = static_cast<float>(1 / (1 - rate));
  for_each_vector(count, [=](Index i, auto at) {
    // MurmurHash3's finaliser, with half of the key going in at each multiplication.
    auto hash = hn::Iota(words, 0) + hn::Set(words, static_cast<std::uint32_t>(key + i));
    hash = (hash ^ hn::ShiftRight<16>(hash)) * hn::Set(words, 0x85ebca6bU);
    hash = hash ^ hn::Set(words, static_cast<std::uint32_t>(key >> 32U));
    hash = (hash ^ hn::ShiftRight<13>(hash)) * hn::Set(words, 0xc2b2ae35U);
    const auto dropped = hn::RebindMask(floats, hash < hn::Set(words, threshold));
    at.store(hn::IfThenZeroElse(dropped, at.load(x + i) * splat(gain)), out + i);
  });
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

void multiply(const float* a, const float* b, float* out, Index count) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(multiply)(a, b, out, count);
}

void add_product(const float* a, const float* b, float* sum, Index count) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(add_product)(a, b, sum, count);
}

void add_scaled(const float* x, float factor, float* sum, Index count) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(add_scaled)(x, factor, sum, count);
}

void add_rows(const float* x, Index rows, Index width, float factor, float* sum) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(add_rows)(x, rows, width, factor, sum);
}

void pass_positive(const float* gate, const float* values, float* out, Index count) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(pass_positive)(gate, values, out, count);
}

void exponential(const float* x, float* out, Index count) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(exponential)(x, out, count);
}

void to_bf16(const float* x, std::uint16_t* out, Index count) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(to_bf16)(x, out, count);
}

void Logarithm::apply(const float* x, float* out, Index count) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(logarithm)(*this, x, out, count);
}

void Logarithm::gradient(const float* x, const float* output_gradient, float* out, Index count) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(logarithm_gradient)(*this, x, output_gradient, out, count);
}

void dropout(const float* x, float* out, Index count, double rate, std::uint64_t key) {
  if (rate > 0) {
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(dropout)(x, out, count, rate, key);
  } else if (out != x) {
    std::copy_n(x, count, out);
  }
}

}  // namespace sonoflow::kernels
#endif
