#include "nodes/features/filter_design.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sonoflow::kernels {
namespace {

/// Adds the filter that has `shape(hertz)` on the bins strictly between `low` and `high`.
template <class Shape>
void add_filter(Filters& filters, const Axis& bins, double low, double centre, double high, const Shape& shape) {
  constexpr double rounding = 1e-9;  // an edge that falls on a bin leaves that bin out
  const Index first = std::clamp<Index>(static_cast<Index>(std::floor(low / bins.step + rounding)) + 1, 1, bins.size);
  const Index end = std::clamp(static_cast<Index>(std::ceil(high / bins.step - rounding)), first, bins.size);
  filters.bands.push_back({first, end - first, std::ssize(filters.weights)});
  filters.centres.push_back(centre);
  for (Index bin = first; bin < end; ++bin) {
    filters.weights.push_back(static_cast<float>(shape(static_cast<double>(bin) * bins.step)));
  }
}

double to_mel(double hertz, bool htk) {
  if (htk) return 1127 * std::log1p(hertz / 700);
  return hertz < 1000 ? 3 * hertz / 200 : 15 + 27 * std::log(hertz / 1000) / std::log(6.4);
}

double to_hertz(double mel, bool htk) {
  if (htk) return 700 * std::expm1(mel / 1127);
  return mel < 15 ? 200 * mel / 3 : 1000 * std::pow(6.4, (mel - 15) / 27);
}

}  // namespace

Filters mel_filters(const MelDesign& design, const Axis& bins) {
  const double lowest = to_mel(design.low, design.htk);
  const double step = (to_mel(design.high, design.htk) - lowest) / static_cast<double>(design.count + 1);
  const auto edge = [&](Index i) { return to_hertz(lowest + static_cast<double>(i) * step, design.htk); };
  const auto warp = [&](double hertz) { return design.htk ? to_mel(hertz, true) : hertz; };
  Filters filters;
  for (Index i = 0; i < design.count; ++i) {
    const double low = edge(i), centre = edge(i + 1), high = edge(i + 2);
    const double peak = design.unit_area ? 2 / (high - low) : 1;
    add_filter(filters, bins, low, centre, high, [&](double hertz) {
      const double foot = warp(hertz < centre ? low : high);
      return peak * (warp(hertz) - foot) / (warp(centre) - foot);
    });
  }
  return filters;
}

Filters wavelet_filters(Index per_octave, double span, double sample_rate, const Axis& bins) {
  const auto quality = static_cast<double>(per_octave);
  const double ratio = std::exp2(-1 / quality);
  const double logarithmic = 1 + std::round(quality * std::log2(span * sample_rate / (4 * quality)));
  const double linear = std::round((ratio - (1 - ratio) / 2) / (1 - ratio));
  if (logarithmic < 1) fail("a span of ", span, " s is too short for ", per_octave, " wavelets an octave");
  const double linear_step = sample_rate / 2 * std::pow(ratio, logarithmic) * (1 - (1 - ratio) / (2 * ratio)) / linear;
  const double reach = std::sqrt(2 * std::log(1e4));  // in standard deviations

  Filters filters;
  for (auto from_top = static_cast<Index>(logarithmic + linear) - 1; from_top >= 0; --from_top) {
    const double octave_steps = std::min(static_cast<double>(from_top), logarithmic - 1);
    const double scale = sample_rate * std::pow(ratio, octave_steps);
    const double centre = scale * (1 + ratio) / 4 - (static_cast<double>(from_top) - octave_steps) * linear_step;
    const double deviation = scale * std::numbers::sqrt3 * (1 - ratio) / (2 * std::numbers::pi);
    add_filter(filters, bins, centre - reach * deviation, centre, centre + reach * deviation, [&](double hertz) {
      const double distance = (hertz - centre) / deviation;
      return std::exp(-distance * distance / 2);
    });
  }
  return filters;
}

}  // namespace sonoflow::kernels
