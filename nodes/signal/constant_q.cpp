#include "nodes/signal/constant_q.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/signal/constant_q.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

/// out[m] = x[2 m] / 2 + the sum over j of taps[j] (x[2 m - 2 j - 1] + x[2 m + 2 j + 1]). It works in whole vectors, so
/// it reads and writes up to one more than `count` needs.
void halve_rate(const float* x, Index count, const float* taps, float* out) {
  constexpr Index tap_count = ConstantQ::halving_taps, piece = 1024;
  std::array<float, piece + 2 * tap_count + lanes> odd{};
  for (Index first = 0; first < count; first += piece) {
    const Index size = std::min(piece, count - first);
    Vector evens, odds;
    for (Index m = 0; m < size + 2 * tap_count; m += lanes) {
      hn::LoadInterleaved2(floats, x + 2 * (first + m - tap_count), evens, odds);
      hn::StoreU(odds, floats, &odd[m]);
    }
    for (Index m = 0; m < size; m += lanes) {
      hn::LoadInterleaved2(floats, x + 2 * (first + m), evens, odds);
      Vector sum = evens * splat(0.5F);
      for (Index j = 0; j < tap_count; ++j) {
        const Vector pair = hn::LoadU(floats, &odd[m + tap_count - 1 - j]) + hn::LoadU(floats, &odd[m + tap_count + j]);
        sum = hn::MulAdd(pair, splat(taps[j]), sum);
      }
      hn::StoreU(sum, floats, out + first + m);
    }
  }
}

/// `signal` and `hop` are at the group's rate. `out` has a row of `frames` for each of its bins.
HWY_FLATTEN void apply_group(const BinGroup& group, const float* signal, Index hop, Index frames, float* out) {
  constexpr int most_frames = lanes == BinGroup::width ? 8 : 4;  // whose sums fit in the registers
  for_each_block<most_frames>(frames, [&](Index first, auto count) {
    for (Index bin = 0; bin < group.bin_count; bin += lanes) {
      Vector real[count()], imaginary[count()];
      for (int i = 0; i < count(); ++i) real[i] = imaginary[i] = zero();
      const float* taps = &group.taps[bin];
      for (Index lag = -group.reach; lag <= group.reach; ++lag, taps += 2 * BinGroup::width) {
        const Vector cosine = hn::LoadU(floats, taps), sine = hn::LoadU(floats, taps + BinGroup::width);
        for (int i = 0; i < count(); ++i) {
          const Vector sample = splat(signal[(first + i) * hop + lag]);
          real[i] = hn::MulAdd(sample, cosine, real[i]);
          imaginary[i] = hn::MulAdd(sample, sine, imaginary[i]);
        }
      }
      std::array<std::array<float, lanes>, count()> magnitudes{};
      for (int i = 0; i < count(); ++i)
        hn::StoreU(hn::Sqrt(hn::MulAdd(real[i], real[i], imaginary[i] * imaginary[i])), floats, magnitudes[i].data());
      for (Index lane = 0; lane < std::min(lanes, group.bin_count - bin); ++lane) {
        for (int i = 0; i < count(); ++i) out[(bin + lane) * frames + first + i] = magnitudes[i][lane];
      }
    }
  });
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

namespace {

/// How far the halving filter spreads a signal, in samples at either rate.
constexpr Index halving_reach = 2 * ConstantQ::halving_taps;

/// A half-band filter by Kaiser's window. It is flat up to 0.15 cycles per sample, and 90 dB down from 0.35.
std::array<float, ConstantQ::halving_taps> halving_filter() {
  constexpr double beta = 9.5;
  std::array<float, ConstantQ::halving_taps> taps{};
  for (std::size_t j = 0; j < taps.size(); ++j) {
    const auto lag = static_cast<double>(2 * j + 1);
    const double place = lag / halving_reach;
    const double window = std::cyl_bessel_i(0, beta * std::sqrt(1 - place * place)) / std::cyl_bessel_i(0, beta);
    taps[j] = static_cast<float>(window * std::sin(std::numbers::pi * lag / 2) / (std::numbers::pi * lag));
  }
  return taps;
}

/// `frequency` is in cycles per sample at the group's rate.
void add_filter(BinGroup& group, Index lane, double frequency, double quality) {
  const double length = quality / frequency;
  const auto reach = static_cast<Index>(length / 2);
  std::vector<double> window;
  double sum = 0;
  for (Index lag = 0; lag <= reach; ++lag) {
    window.push_back(std::pow(std::cos(std::numbers::pi * static_cast<double>(lag) / length), 2));
    sum += lag == 0 ? window.back() : 2 * window.back();
  }
  const double gain = std::sqrt(std::ldexp(length, group.halvings)) / sum;
  for (Index lag = -reach; lag <= reach; ++lag) {
    const double angle = 2 * std::numbers::pi * frequency * static_cast<double>(lag);
    float* tap = &group.taps[(group.reach + lag) * 2 * BinGroup::width + lane];
    tap[0] = static_cast<float>(gain * window[std::abs(lag)] * std::cos(angle));
    tap[BinGroup::width] = static_cast<float>(gain * window[std::abs(lag)] * std::sin(angle));
  }
}

}  // namespace

ConstantQ::ConstantQ(const std::vector<double>& frequencies, double quality, Index hop) : hop_(hop) {
  constexpr double flat_until = 0.3;    // cycles per sample, after a halving
  constexpr double side_lobes = 4;      // bins above a filter's centre that must stay; its main lobe takes 2
  constexpr double widest_ratio = 2.5;  // of a group's frequencies, and so of its filters' lengths
  constexpr Index most_taps = Index{1} << 20;
  const int most_halvings = std::countr_zero(static_cast<std::uint64_t>(hop));  // frames must lie on samples
  for (Index end = std::ssize(frequencies); end > 0; end = groups_.back().first_bin) {
    const double top = frequencies[end - 1];
    Index first = std::max<Index>(end - BinGroup::width, 0);
    while (frequencies[first] * widest_ratio < top) ++first;
    const auto room = static_cast<int>(std::floor(std::log2(flat_until / (top * (1 + side_lobes / quality)))));

    BinGroup group{.first_bin = first, .bin_count = end - first, .halvings = std::clamp(room, 0, most_halvings)};
    group.reach = static_cast<Index>(quality / std::ldexp(frequencies[first], group.halvings) / 2);
    if (macs_per_frame() / (2 * BinGroup::width) + 2 * group.reach > most_taps)
      fail("its filters are too long; raise low, lower per_octave, or make hop a power of two");
    group.taps.resize((2 * group.reach + 1) * 2 * BinGroup::width);
    for (Index bin = first; bin < end; ++bin)
      add_filter(group, bin - first, std::ldexp(frequencies[bin], group.halvings), quality);
    groups_.push_back(std::move(group));
  }
}

Index ConstantQ::reach() const {
  Index longest = 0;
  for (const BinGroup& group : groups_)
    longest = std::max(longest, ((group.reach + halving_reach) << group.halvings) - halving_reach);
  return longest;
}

Index ConstantQ::macs_per_frame() const {
  Index macs = 0;
  for (const BinGroup& group : groups_) macs += std::ssize(group.taps);
  return macs;
}

void ConstantQ::operator()(Host host, const float* samples, Index count, float* out) const {
  static const std::array halving = halving_filter();
  // Zeros on each side, for the longest filter, the spread of the signal, and whole vectors.
  const Index margin = std::ranges::max_element(groups_, {}, &BinGroup::reach)->reach + 8 * halving_reach;
  const auto with_margins = [&](Index length) {
    Scratch<float> memory = host.scratch(length + 2 * margin);
    std::fill_n(memory.get(), margin, 0.0F);
    std::fill_n(&memory[margin + length], margin, 0.0F);
    return memory;
  };
  const Index frames = 1 + count / hop_;
  Scratch<float> signal = with_margins(count);
  std::copy_n(samples, count, &signal[margin]);

  int halvings = 0;
  for (const BinGroup& group : groups_) {
    for (; halvings < group.halvings; ++halvings) {
      count = count / 2 + 1;
      Scratch<float> halved = with_margins(count);
      HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(halve_rate)
      (&signal[margin - 2 * halving_reach], count + 2 * halving_reach, halving.data(), &halved[margin - halving_reach]);
      signal = std::move(halved);
    }
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(apply_group)
    (group, &signal[margin], hop_ >> halvings, frames, out + group.first_bin * frames);
  }
}

}  // namespace sonoflow::kernels
#endif
