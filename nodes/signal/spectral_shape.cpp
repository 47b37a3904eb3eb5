#include "nodes/signal/spectral_shape.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/signal/spectral_shape.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/vectors-inl.hpp"
// Needs highway.h first.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

void square_roots(const float* x, Index count, float* out) {
  for_each_vector(count, [=](Index i, auto at) { at.store(hn::Sqrt(at.load(x + i)), out + i); });
}

/// The sum of term(i, access) over all vectors. Lanes beyond the end load as zero, and must give zero.
template <class Term>
HWY_INLINE float sum_of(Index count, const Term& term) {
  Vector sum = zero();
  for_each_vector(count, [&](Index i, auto at) { sum += term(i, at); });
  return total(sum);
}

/// The spectrum of one frame.
struct Frame {
  const float* magnitudes;
  const float* frequencies;
  Index bins;

  float sum() const {
    return sum_of(bins, [&](Index i, auto at) { return at.load(magnitudes + i); });
  }

  /// The mean of a function of frequency, weighted by the magnitudes.
  template <class Function>
  float mean(const Function& function) const {
    const float weight = sum();
    if (weight < SpectralShape::silence) return 0;
    const auto term = [&](Index i, auto at) { return at.load(magnitudes + i) * function(at.load(frequencies + i)); };
    return sum_of(bins, term) / weight;
  }

  float centroid() const {
    return mean([](Vector hertz) { return hertz; });
  }

  float bandwidth() const {
    const Vector centre = splat(centroid());
    return std::sqrt(mean([&](Vector hertz) { return (hertz - centre) * (hertz - centre); }));
  }

  float rolloff(float share) const {
    float missing = share * sum();
    if (std::isnan(missing)) return missing;
    Index bin = 0;
    for (; bin + lanes < bins; bin += lanes) {
      const float part = total(hn::LoadU(floats, magnitudes + bin));
      if (part >= missing) break;
      missing -= part;
    }
    for (; bin + 1 < bins && magnitudes[bin] < missing; ++bin) missing -= magnitudes[bin];
    return frequencies[bin];
  }

  template <class Access>
  HWY_INLINE Vector power_at(Index i, Access at) const {
    const Vector magnitude = at.load(magnitudes + i);
    const Vector power = magnitude * magnitude, least = splat(SpectralShape::least_power);
    return hn::IfThenElse(power < least, least, power);
  }

  float mean_power() const {
    return sum_of(bins, [&](Index i, auto at) { return at.used(power_at(i, at)); }) / static_cast<float>(bins);
  }

  float flatness() const {
    const float logs = sum_of(bins, [&](Index i, auto at) { return at.used(hn::Log(floats, power_at(i, at))); });
    return std::exp(logs / static_cast<float>(bins)) / mean_power();
  }

  float distance_to(const float* other) const {
    return std::sqrt(sum_of(bins, [&](Index i, auto at) {
      const Vector change = at.load(magnitudes + i) - at.load(other + i);
      return change * change;
    }));
  }
};

float measure(const SpectralShape& shape, Descriptor descriptor, const float* magnitudes, const float* previous) {
  const Frame frame{magnitudes, shape.frequencies.data(), std::ssize(shape.frequencies)};
  if (descriptor == Descriptor::centroid) return frame.centroid();
  if (descriptor == Descriptor::bandwidth) return frame.bandwidth();
  if (descriptor == Descriptor::rolloff) return frame.rolloff(shape.rolloff_share);
  if (descriptor == Descriptor::flatness) return frame.flatness();
  return frame.distance_to(previous);
}

void add_gradient(const SpectralShape& shape, Descriptor descriptor, const float* magnitudes, const float* previous,
                  float slope, float* gradient, float* previous_gradient) {
  const Frame frame{magnitudes, shape.frequencies.data(), std::ssize(shape.frequencies)};
  const float value = measure(shape, descriptor, magnitudes, previous);
  if (value == 0) return;
  const auto add = [&](float* sums, float factor, const auto& term) {
    for_each_vector(frame.bins, [&](Index i, auto at) {
      at.store(hn::MulAdd(term(i, at), splat(slope * factor), at.load(sums + i)), sums + i);
    });
  };
  if (descriptor == Descriptor::centroid) {
    add(gradient, 1 / frame.sum(), [&](Index i, auto at) { return at.load(frame.frequencies + i) - splat(value); });
  } else if (descriptor == Descriptor::bandwidth) {
    const Vector centre = splat(frame.centroid());
    add(gradient, 1 / (2 * value * frame.sum()), [&](Index i, auto at) {
      const Vector distance = at.load(frame.frequencies + i) - centre;
      return distance * distance - splat(value * value);
    });
  } else if (descriptor == Descriptor::flatness) {
    const Vector of_mean = splat(1 / frame.mean_power());
    add(gradient, 2 * value / static_cast<float>(frame.bins), [&](Index i, auto at) {
      const Vector power = frame.power_at(i, at);
      const Vector term = at.load(magnitudes + i) * (splat(1) / power - of_mean);
      return hn::IfThenElseZero(power > splat(SpectralShape::least_power), term);
    });
  } else if (descriptor == Descriptor::flux) {
    const auto change = [&](Index i, auto at) { return at.load(magnitudes + i) - at.load(previous + i); };
    add(gradient, 1 / value, change);
    add(previous_gradient, -1 / value, change);
  }
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

void square_roots(const float* x, Index count, float* out) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(square_roots)(x, count, out);
}

float SpectralShape::measure(Descriptor descriptor, const float* magnitudes, const float* previous) const {
  HWY_EXPORT_T(Table, measure);
  return HWY_DYNAMIC_DISPATCH_T(Table)(*this, descriptor, magnitudes, previous);
}

void SpectralShape::add_gradient(Descriptor descriptor, const float* magnitudes, const float* previous, float slope,
                                 float* gradient, float* previous_gradient) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(add_gradient)
  (*this, descriptor, magnitudes, previous, slope, gradient, previous_gradient);
}

}  // namespace sonoflow::kernels
#endif
