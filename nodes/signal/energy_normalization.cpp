#include "nodes/signal/energy_normalization.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/signal/energy_normalization.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/vectors-inl.hpp"
// Needs highway.h first.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

// Out of line, as each takes dozens of instructions.
HWY_NOINLINE Vector log_of(Vector x) { return hn::Log(floats, x); }
HWY_NOINLINE Vector exp_of(Vector x) { return hn::Exp(floats, x); }

/// The settings of one vector of bands.
struct Bands {
  Vector smoothing, gain, bias, power;
  Vector offset;  // bias^power

  template <class Access>
  Bands(const EnergyNormalization::Settings& settings, Index first, Access at)
      : smoothing(at.load(settings[0] + first)),
        gain(at.load(settings[1] + first)),
        bias(at.load(settings[2] + first)),
        power(at.load(settings[3] + first)),
        offset(exp_of(power * log_of(bias))) {}
};

void apply(const EnergyNormalization& pcen, const float* input, float* means, float* out) {
  for_each_vector(pcen.bands, [&](Index first, auto at) {
    const Bands bands(pcen.settings, first, at);
    Vector mean = at.load(means + first);
    for (Index i = first; i < pcen.frames * pcen.bands; i += pcen.bands) {
      const Vector x = at.load(input + i) * splat(pcen.scale);
      // Not mean + smoothing * (x - mean), which would lose a quiet frame's digits if smoothing is near 1.
      mean = hn::MulAdd(splat(1) - bands.smoothing, mean, bands.smoothing * x);
      at.store(mean, means + pcen.bands + i);
      const Vector evened = x * hn::Exp(floats, hn::Neg(bands.gain) * hn::Log(floats, mean + splat(pcen.eps)));
      // In this form, a value far below the bias keeps its digits.
      const Vector y = bands.offset * hn::Expm1(floats, bands.power * hn::Log1p(floats, evened / bands.bias));
      // Highway's Log turns NaN and infinity into ordinary numbers, which would hide them.
      at.store(hn::IfThenElse(hn::IsFinite(mean), y, mean), out + i);
    }
  });
}

void take_back(const EnergyNormalization& pcen, const float* input, const float* means, float* gradient,
               const EnergyNormalization::Settings& sums) {
  for_each_vector(pcen.bands, [&](Index first, auto at) {
    const Bands bands(pcen.settings, first, at);
    const Vector log_bias = log_of(bands.bias);
    Vector of_smoothing = zero(), of_gain = zero(), of_bias = zero(), of_power = zero();
    Vector of_mean = zero();  // through this frame and all later ones
    for (Index i = first + (pcen.frames - 1) * pcen.bands; i >= 0; i -= pcen.bands) {
      const Vector x = at.load(input + i) * splat(pcen.scale), of_y = at.load(gradient + i);
      const Vector level = at.load(means + pcen.bands + i) + splat(pcen.eps), log_level = log_of(level);
      const Vector factor = exp_of(hn::Neg(bands.gain) * log_level), evened = x * factor;
      const Vector base = evened + bands.bias, log_base = log_of(base), raised = exp_of(bands.power * log_base);
      const Vector of_base = of_y * bands.power * raised / base;

      of_mean = of_mean * (splat(1) - bands.smoothing) - of_base * bands.gain * evened / level;
      at.store(splat(pcen.scale) * hn::MulAdd(of_base, factor, of_mean * bands.smoothing), gradient + i);
      of_smoothing += of_mean * (x - at.load(means + i));
      of_gain -= of_base * evened * log_level;
      of_bias += of_base - of_y * bands.power * bands.offset / bands.bias;
      of_power += of_y * (raised * log_base - bands.offset * log_bias);
    }
    const auto add = [&](Vector part, float* sum) { at.store(at.load(sum + first) + part, sum + first); };
    add(of_smoothing, sums[0]);
    add(of_gain, sums[1]);
    add(of_bias, sums[2]);
    add(of_power, sums[3]);
  });
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

void EnergyNormalization::apply(const float* input, float* means, float* out) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(apply)(*this, input, means, out);
}

void EnergyNormalization::take_back(const float* input, const float* means, float* gradient,
                                    const Settings& sums) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(take_back)(*this, input, means, gradient, sums);
}

}  // namespace sonoflow::kernels
#endif
