#include "nodes/kernels/vector/feature_loops.hpp"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/kernels/vector/feature_loops.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

/// Where features are innermost, each lane follows its own feature.
template <class Access>
struct FeaturePerLane {
  Extents extents;
  Index feature;
  Access at;

  Vector coefficient(const float* values) const { return at.load(values + feature); }
  Vector first_value(const float* x) const { return at.load(x + feature); }
  void store_sum(Vector sum, float* sums) const { at.store(sum, sums); }
  Index count() const { return HWY_MIN(lanes, extents.size - feature); }

  template <class Body>
  HWY_INLINE void for_each(const Body& body) const {
    for (Index i = feature, end = extents.total(); i < end; i += extents.size) body(i, at);
  }
};

/// Otherwise all lanes share one feature.
struct SharedFeature {
  Extents extents;
  Index feature;

  Vector coefficient(const float* values) const { return splat(values[feature]); }
  Vector first_value(const float* x) const { return splat(x[feature * extents.inner]); }
  static void store_sum(Vector sum, float* sums) { sums[0] = total(sum); }
  static Index count() { return 1; }

  template <class Body>
  HWY_INLINE void for_each(const Body& body) const {
    const Index inner = extents.inner, stride = extents.size * inner;
    for (Index row = feature * inner, end = extents.total(); row < end; row += stride) {
      for_each_vector(inner, [&](Index i, auto at) { body(row + i, at); });
    }
  }
};

template <class Body>
HWY_INLINE void for_each_feature(Extents extents, const Body& body) {
  if (extents.inner == 1) {
    for_each_vector(extents.size, [&](Index i, auto at) { body(FeaturePerLane<decltype(at)>{extents, i, at}); });
  } else {
    for (Index i = 0; i < extents.size; ++i) body(SharedFeature{extents, i});
  }
}

/// For loops without sums: in the order of memory, which the prefetcher follows.
/// Calls body(position, access, a function that loads the position's coefficients from an array).
template <class Body>
HWY_INLINE void for_each_in_order(Extents extents, const Body& body) {
  const Index row_size = extents.size * extents.inner;
  for (Index row = 0, end = extents.total(); row < end; row += row_size) {
    if (extents.inner == 1) {
      for_each_vector(row_size, [&](Index i, auto at) {
        body(row + i, at, [=](const float* values) { return at.load(values + i); });
      });
      continue;
    }
    for (Index feature = 0; feature < extents.size; ++feature) {
      for_each_vector(extents.inner, [&](Index i, auto at) {
        body(row + feature * extents.inner + i, at, [=](const float* values) { return splat(values[feature]); });
      });
    }
  }
}

/// Calls add(feature, first sum, second sum) for each feature that `group` follows.
template <class Group, class Add>
HWY_INLINE void for_each_sum(const Group& group, Vector first, Vector second, const Add& add) {
  float firsts[lanes] = {}, seconds[lanes] = {};
  group.store_sum(first, firsts);
  group.store_sum(second, seconds);
  for (Index i = 0; i < group.count(); ++i) add(group.feature + i, double{firsts[i]}, double{seconds[i]});
}

HWY_FLATTEN void add_moments(const float* x, Extents extents, double* sums) {
  const auto count = static_cast<double>(extents.outer * extents.inner);
  for_each_feature(extents, [=](const auto group) {
    const Vector pivot = group.first_value(x);
    Vector sum = zero(), squares = zero();
    group.for_each([&](Index i, auto at) {
      const Vector distance = at.used(at.load(x + i) - pivot);
      sum += distance;
      squares = hn::MulAdd(distance, distance, squares);
    });
    for_each_sum(group, sum, squares, [&](Index feature, double distances, double squared_distances) {
      const double origin = x[feature * extents.inner];
      sums[feature] += distances + count * origin;
      sums[extents.size + feature] += squared_distances + origin * (2 * distances + count * origin);
    });
  });
}

HWY_FLATTEN void apply_affine(Affine affine, const float* x, Extents extents, float* y) {
  const Vector lowest = splat(affine.relu ? 0 : -INFINITY);
  for_each_in_order(extents, [=](Index i, auto at, auto of) {
    const Vector value = hn::MulAdd(at.load(x + i) - of(affine.centre), of(affine.gain), of(affine.shift));
    at.store(hn::IfThenElse(value < lowest, lowest, value), y + i);  // unlike Max, this keeps NaN
  });
}

HWY_FLATTEN void add_gradient_sums(Affine affine, const float* x, const float* gradient, Extents extents,
                                   double* sums) {
  for_each_feature(extents, [=](const auto group) {
    const Vector centre = group.coefficient(affine.centre), gain = group.coefficient(affine.gain);
    const Vector shift = group.coefficient(affine.shift);
    Vector sum = zero(), products = zero();
    group.for_each([&](Index i, auto at) {
      const Vector centred = at.load(x + i) - centre;
      Vector slope = at.load(gradient + i);
      __builtin_prefetch(x + i + extents.total());  // the values after these are usually next
      __builtin_prefetch(gradient + i + extents.total());
      if (affine.relu) slope = hn::IfThenZeroElse(hn::MulAdd(centred, gain, shift) <= zero(), slope);
      sum += slope;
      products = hn::MulAdd(slope, centred, products);
    });
    for_each_sum(group, sum, products, [&](Index feature, double slopes, double weighted_slopes) {
      sums[feature] += slopes;
      sums[extents.size + feature] += weighted_slopes;
    });
  });
}

HWY_FLATTEN void finish_gradient(Affine affine, const float* slopes, const float* offsets, const float* x,
                                 const float* gradient, Extents extents, float* out) {
  for_each_in_order(extents, [=](Index i, auto at, auto of) {
    const Vector centred = at.load(x + i) - of(affine.centre), gain = of(affine.gain);
    Vector slope = at.load(gradient + i);
    if (affine.relu) slope = hn::IfThenZeroElse(hn::MulAdd(centred, gain, of(affine.shift)) <= zero(), slope);
    at.store(hn::MulAdd(slope, gain, hn::MulAdd(centred, of(slopes), of(offsets))), out + i);
  });
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

void add_moments(const float* x, Extents extents, double* sums) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(add_moments)(x, extents, sums);
}

void apply_affine(const Affine& affine, const float* x, Extents extents, float* y) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(apply_affine)(affine, x, extents, y);
}

void add_gradient_sums(const Affine& affine, const float* x, const float* gradient, Extents extents, double* sums) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(add_gradient_sums)(affine, x, gradient, extents, sums);
}

void finish_gradient(const Affine& affine, const float* slopes, const float* offsets, const float* x,
                     const float* gradient, Extents extents, float* out) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(finish_gradient)(affine, slopes, offsets, x, gradient, extents, out);
}

}  // namespace sonoflow::kernels
#endif
