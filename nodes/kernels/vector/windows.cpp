#include "nodes/kernels/vector/windows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/kernels/vector/windows.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/functions-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

/// Calls body(where a window starts in the input, its length, where its results start).
template <class Body>
HWY_INLINE void for_each_window(Windows windows, Extents extents, const Body& body) {
  const Index count = windows.count(extents.size);
  for (Index outer = 0; outer < extents.outer; ++outer) {
    for (Index window = 0; window < count; ++window) {
      const Index first = windows.first(window);
      const Index length = windows.end(window, extents.size) - first;
      body((outer * extents.size + first) * extents.inner, length, (outer * count + window) * extents.inner);
    }
  }
}

HWY_FLATTEN void pool_values(Windows windows, const float* x, Extents extents, float* y) {
  const Index inner = extents.inner;
  for_each_window(windows, extents, [&](Index from, Index length, Index to) {
    const Vector share = splat(1 / static_cast<float>(length));
    for_each_vector(inner, [&](Index i, auto at) {
      Vector result = at.load(x + from + i);
      for (Index step = 1; step < length; ++step) {
        const Vector next = at.load(x + from + step * inner + i);
        result = windows.takes_maximum ? larger(result, next) : result + next;
      }
      at.store(windows.takes_maximum ? result : result * share, y + to + i);
    });
  });
}

HWY_FLATTEN void pool_gradient(Windows windows, const float* x, Extents extents, const float* y,
                               const float* y_gradient, float* out) {
  const Index inner = extents.inner;
  const bool each_value_once =
      windows.length == windows.stride && windows.count(extents.size) * windows.stride >= extents.size;
  if (!each_value_once) std::fill_n(out, extents.total(), 0.0F);
  for_each_window(windows, extents, [&](Index from, Index length, Index to) {
    const Vector share = splat(windows.takes_maximum ? 1 : 1 / static_cast<float>(length));
    for_each_vector(inner, [&](Index i, auto at) {
      Vector left = at.load(y_gradient + to + i) * share;
      for (Index position = from + i; position < from + length * inner; position += inner) {
        Vector taken = left;
        if (windows.takes_maximum) {
          const auto is_maximum = at.load(x + position) == at.load(y + to + i);
          taken = hn::IfThenElseZero(is_maximum, left);
          left = hn::IfThenZeroElse(is_maximum, left);
        }
        at.store(each_value_once ? taken : taken + at.load(out + position), out + position);
      }
    });
  });
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

void Windows::apply(const float* x, Extents extents, float* y) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(pool_values)(*this, x, extents, y);
}

void Windows::gradient(const float* x, Extents extents, const float* y, const float* y_gradient, float* out) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(pool_gradient)(*this, x, extents, y, y_gradient, out);
}

}  // namespace sonoflow::kernels
#endif
