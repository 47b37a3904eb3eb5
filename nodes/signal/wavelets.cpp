#include "nodes/signal/wavelets.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sonoflow::kernels {
namespace {

constexpr double morse_peak = 1.8820720577620569;  // (beta / gamma)^(1 / gamma), for beta 20 and gamma 3

double morse(double w) { return 2 * std::exp(20 * std::log(w / morse_peak) + 20.0 / 3 - w * w * w); }

double bump(double w) {
  const double u = (w - 5) / 0.6;
  return std::abs(u) < 1 ? 2 * std::exp(1 - 1 / (1 - u * u)) : 0;
}

double morlet(double w) { return 2 * std::exp(-(w - 6) * (w - 6) / 2); }

}  // namespace

const Wavelet& Wavelet::named(const std::string& name) {
  static const Wavelet bump_wavelet{bump, 5, 4.42, 5.58, 5.50099, 2.9268, 2.1};
  static const Wavelet morse_wavelet{morse, morse_peak, 0.74, 3.06, 2.16766, 2.9227, 1.4};
  static const Wavelet morlet_wavelet{morlet, 6, 1.05, 10.95, 7.17741, std::numbers::sqrt2, 1.4};
  return name == "bump" ? bump_wavelet : name == "morse" ? morse_wavelet : morlet_wavelet;
}

std::vector<double> Wavelet::scales(double length, double voices, double lowest, double highest) const {
  const double cycles = peak / (2 * std::numbers::pi);
  const double finest = std::max(std::min(2.0, cutoff / std::numbers::pi), cycles / highest);
  const double span =
      std::min(std::floor(length / (2 * duration * finest)), cycles / finest / std::max(lowest, 1e-300));
  std::vector<double> all;
  if (span < 1) return all;
  for (auto j = static_cast<int>(voices * std::log2(span) + 1e-9); j >= 0; --j)
    all.push_back(finest * std::exp2(j / voices));
  return all;
}

}  // namespace sonoflow::kernels
