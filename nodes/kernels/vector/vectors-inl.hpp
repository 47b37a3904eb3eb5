// Shorthand for kernels that Highway compiles once for each instruction set.
#if defined(SONOFLOW_KERNELS_VECTORS) == defined(HWY_TARGET_TOGGLE)
#ifdef SONOFLOW_KERNELS_VECTORS
#undef SONOFLOW_KERNELS_VECTORS
#else
#define SONOFLOW_KERNELS_VECTORS
#endif

#include <hwy/highway.h>

#include <sonoflow/spec.hpp>

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
inline constexpr Floats floats;
inline constexpr Index lanes = hn::MaxLanes(floats);

HWY_INLINE Vector splat(float value) { return hn::Set(floats, value); }
HWY_INLINE Vector zero() { return hn::Zero(floats); }
HWY_INLINE float total(Vector v) { return hn::ReduceSum(floats, v); }

/// Access to a whole vector.
struct AllLanes {
  static HWY_INLINE Vector load(const float* from) { return hn::LoadU(floats, from); }
  static HWY_INLINE void store(Vector v, float* to) { hn::StoreU(v, floats, to); }
  static HWY_INLINE Vector used(Vector v) { return v; }
};

/// Access to the first `count` lanes; the others read as zero.
struct SomeLanes {
  std::size_t count;

  HWY_INLINE Vector load(const float* from) const { return hn::LoadN(floats, from, count); }
  HWY_INLINE void store(Vector v, float* to) const { hn::StoreN(v, floats, to, count); }
  HWY_INLINE Vector used(Vector v) const { return hn::IfThenElseZero(hn::FirstN(floats, count), v); }
};

/// Calls body(i, access) for each vector's worth of [0, count).
template <class Body>
HWY_INLINE void for_each_vector(Index count, const Body& body) {
  Index i = 0;
  for (; i + lanes <= count; i += lanes) body(i, AllLanes{});
  if (i < count) body(i, SomeLanes{static_cast<std::size_t>(count - i)});
}

/// Calls body(i, size) for blocks that cover [first, count). `size` is a compile-time constant:
/// Largest while that fits, then its halves or, with OneRest, all the rest. So a block's sums can stay in registers.
template <int Largest, bool OneRest = false, class Body>
HWY_INLINE void for_each_block(Index count, const Body& body, Index first = 0) {
  for (; first + Largest <= count; first += Largest) body(first, std::integral_constant<int, Largest>{});
  if constexpr (Largest > 1) for_each_block<(OneRest ? Largest - 1 : Largest / 2), OneRest>(count, body, first);
}

}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
