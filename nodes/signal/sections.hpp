// Recursive filters as cascades of second-order sections.
#pragma once

#include <sonoflow/spec.hpp>

namespace sonoflow::kernels {

/// y[t] = b0 x[t] + b1 x[t-1] + b2 x[t-2] - a1 y[t-1] - a2 y[t-2]
struct Section {
  double b0 = 1, b1 = 0, b2 = 0, a1 = 0, a2 = 0;
};

using Sections = std::vector<Section>;

// Butterworth filters, by the bilinear transform. An edge is where the gain is -3 dB, in cycles per step below 0.5.
Sections butterworth_lowpass(Index order, double edge);
Sections butterworth_highpass(Index order, double edge);
/// Each slope has that order.
Sections butterworth_bandpass(Index order, double low_edge, double high_edge);

enum class Weighting : std::uint8_t { a, c };

/// A frequency weighting of IEC 61672-1, for a rate of at least `least_weighting_rate` hertz.
Sections weighting_filter(Weighting weighting, double rate);
inline constexpr double least_weighting_rate = 4000;

/// From rows of b0 b1 b2 a0 a1 a2. Throws if the text holds anything else, or a section that is not stable.
Sections parse_sections(std::string text);

}  // namespace sonoflow::kernels
