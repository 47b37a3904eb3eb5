#include "nodes/signal/spectrum.hpp"

#include <hwy/aligned_allocator.h>

#include <cmath>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/signal/spectrum.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/vectors-inl.hpp"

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

// The chirp's arrays have room for whole vectors.

void modulate(const float* frame, Index size, const float* chirp, float* out) {
  for_each_vector(size, [=](Index i, auto at) {
    Vector re, im;
    hn::LoadInterleaved2(floats, chirp + 2 * i, re, im);
    const Vector x = at.load(frame + i);
    hn::StoreInterleaved2(x * re, x * im, floats, out + 2 * i);
  });
}

/// The conjugate of the product, so that a forward transform inverts it.
void filter(const float* z, const float* response, Index points, float* out) {
  for (Index i = 0; i < 2 * points; i += 2 * lanes) {
    Vector re, im, a, b;
    hn::LoadInterleaved2(floats, z + i, re, im);
    hn::LoadInterleaved2(floats, response + i, a, b);
    hn::StoreInterleaved2(hn::NegMulAdd(im, b, re * a), hn::NegMulSub(re, b, im * a), floats, out + i);
  }
}

void levels_of(const float* z, Index count, bool magnitude, float* out) {
  for_each_vector(count, [=](Index i, auto at) {
    Vector re, im;
    hn::LoadInterleaved2(floats, z + 2 * i, re, im);
    const Vector power = hn::MulAdd(re, re, im * im);
    at.store(magnitude ? hn::Sqrt(power) : power, out + i);
  });
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

namespace {

/// Whether FFTW has quick code for all its factors.
bool is_smooth(Index size) {
  for (const Index prime : {2, 3, 5, 7, 11, 13}) {
    while (size % prime == 0) size /= prime;
  }
  return size == 1;
}

}  // namespace

Spectrum::Spectrum(Index size, bool magnitude) : size_(size), magnitude_(magnitude) {
  if (size % 2 != 0 || !is_smooth(size)) {
    prepare_chirp();
    return;
  }
  fft_ = Fft(size / 2);
  for (Index k = 0; k <= size / 4; ++k) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(size);
    cosines_.push_back(static_cast<float>(std::cos(angle)));
    sines_.push_back(static_cast<float>(std::sin(angle)));
  }
}

void Spectrum::prepare_chirp() {
  const Index points = quick_fft_size(size_ + bins());
  fft_ = Fft(points);
  chirp_.resize(2 * points);
  hwy::AlignedVector<float> taps(2 * points), response(2 * points);
  for (Index n = 0; n < size_; ++n) {
    const double angle = std::numbers::pi * static_cast<double>(n * n % (2 * size_)) / static_cast<double>(size_);
    chirp_[2 * n] = static_cast<float>(std::cos(angle));
    chirp_[2 * n + 1] = static_cast<float>(-std::sin(angle));
    for (const Index lag : {n < bins() ? n : points - n, (points - n) % points}) {
      taps[2 * lag] = chirp_[2 * n] / static_cast<float>(points);
      taps[2 * lag + 1] = -chirp_[2 * n + 1] / static_cast<float>(points);
    }
  }
  fft_(taps.data(), response.data());
  response_.assign(response.begin(), response.end());
}

void Spectrum::operator()(const float* frame, float* scratch, float* out) const {
  if (chirp_.empty()) {
    fft_(frame, scratch);
    scratch[size_] = scratch[0];
    scratch[size_ + 1] = scratch[1];
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(untangle)(scratch, size_ / 2, cosines_.data(), sines_.data(), magnitude_, out);
    return;
  }
  float* other = scratch + response_.size();
  std::fill(scratch + 2 * size_, other, 0.0F);
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(modulate)(frame, size_, chirp_.data(), scratch);
  fft_(scratch, other);
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(filter)(other, response_.data(), std::ssize(response_) / 2, scratch);
  fft_(scratch, other);
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(levels_of)(other, bins(), magnitude_, out);
}

}  // namespace sonoflow::kernels
#endif
