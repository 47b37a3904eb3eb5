#include "nodes/kernels/spectrum.hpp"

#include <cmath>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/kernels/spectrum.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

/// `z` is the transform of (even samples) + i (odd samples), with z[half] = z[0].
/// Bins k and half - k come from the same two values, so they are made together.
void untangle(const float* z, Index half, const float* cosines, const float* sines, bool magnitude, float* out) {
  const auto bins = [=](auto d, Index k) {
    const Index mirror = half - k - static_cast<Index>(hn::Lanes(d) - 1);
    hn::Vec<decltype(d)> re, im, mirror_re, mirror_im;
    hn::LoadInterleaved2(d, z + 2 * k, re, im);
    hn::LoadInterleaved2(d, z + 2 * mirror, mirror_re, mirror_im);
    mirror_re = hn::Reverse(d, mirror_re);
    mirror_im = hn::Reverse(d, mirror_im);
    const auto even_re = re + mirror_re, even_im = im - mirror_im;
    const auto odd_re = im + mirror_im, odd_im = mirror_re - re;
    const auto cosine = hn::LoadU(d, cosines + k), sine = hn::LoadU(d, sines + k);
    const auto turned_re = hn::MulAdd(odd_re, cosine, odd_im * sine);
    const auto turned_im = hn::NegMulAdd(odd_re, sine, odd_im * cosine);
    const auto level = [&](auto a, auto b) {
      const auto power = hn::MulAdd(a, a, b * b) * hn::Set(d, 0.25F);
      return magnitude ? hn::Sqrt(power) : power;
    };
    hn::StoreU(level(even_re + turned_re, even_im + turned_im), d, out + k);
    hn::StoreU(hn::Reverse(d, level(even_re - turned_re, even_im - turned_im)), d, out + mirror);
  };
  Index k = 0;
  for (; k + lanes <= half / 2; k += lanes) bins(floats, k);
  for (; k <= half / 2; ++k) bins(hn::CappedTag<float, 1>(), k);
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

Spectrum::Spectrum(Index size, bool magnitude)
    : size_(size), magnitude_(magnitude), fft_(size % 2 == 0 ? size / 2 : size) {
  for (Index k = 0; k <= size / 4; ++k) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(size);
    cosines_.push_back(static_cast<float>(std::cos(angle)));
    sines_.push_back(static_cast<float>(std::sin(angle)));
  }
}

void Spectrum::operator()(const float* frame, float* scratch, float* out) const {
  if (size_ % 2 == 0) {
    fft_(frame, scratch);
    scratch[size_] = scratch[0];
    scratch[size_ + 1] = scratch[1];
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(untangle)(scratch, size_ / 2, cosines_.data(), sines_.data(), magnitude_, out);
    return;
  }
  float* complex_frame = scratch + ceil_div(2 * size_, 16) * 16;
  for (Index i = 0; i < size_; ++i) {
    complex_frame[2 * i] = frame[i];
    complex_frame[2 * i + 1] = 0;
  }
  fft_(complex_frame, scratch);
  for (Index k = 0; k < bins(); ++k) {
    const float power = scratch[2 * k] * scratch[2 * k] + scratch[2 * k + 1] * scratch[2 * k + 1];
    out[k] = magnitude_ ? std::sqrt(power) : power;
  }
}

}  // namespace sonoflow::kernels
#endif
