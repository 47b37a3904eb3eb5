#include <cmath>
#include <complex>
#include <numbers>

#include "tests/nodes/cases.hpp"

namespace sonoflow::testing {
namespace {

using Complex = std::complex<double>;

double response(const std::string& wavelet, double w) {
  if (wavelet == "morlet") return 2 * std::exp(-(w - 6) * (w - 6) / 2);
  if (wavelet == "morse") return 2 * std::pow(w / std::cbrt(20.0 / 3), 20) * std::exp(20.0 / 3 - w * w * w);
  return std::abs(w - 5) < 0.6 ? 2 * std::exp(1 - 1 / (1 - std::pow((w - 5) / 0.6, 2))) : 0;
}

/// By direct sums over the mirrored signal.
struct Transform {
  std::string wavelet;
  double finest, voices;
  Index scales, length, columns;

  Doubles operator()(const Given& given) const {
    const Index period = 2 * length;
    std::vector<Complex> turns;
    for (Index i = 0; i < period; ++i) turns.push_back(std::polar(1.0, std::numbers::pi * double(i) / double(length)));
    return by_rows(given.x(), length, [&](const Doubles& x) {
      std::vector<Complex> spectrum(length + 1);
      for (Index k = 1; k <= length; ++k) {
        for (Index t = 0; t < period; ++t)
          spectrum[k] += x[t < length ? t : period - 1 - t] * std::conj(turns[k * t % period]);
      }
      Doubles out;
      for (Index j = scales - 1; j >= 0; --j) {
        std::vector<Complex> w(length);
        for (Index k = 1; k <= length; ++k) {
          const double gain =
              response(wavelet, finest * std::exp2(double(j) / voices) * std::numbers::pi * double(k) / double(length));
          for (Index t = 0; t < length; ++t) w[t] += gain * spectrum[k] * turns[k * t % period] / double(period);
        }
        append(w, out);
      }
      return out;
    });
  }

  void append(const std::vector<Complex>& w, Doubles& out) const {
    for (Index t = 0; columns == 0 && t < length; ++t) out.insert(out.end(), {w[t].real(), w[t].imag()});
    for (Index column = 0; column < columns; ++column) {
      double sum = 0;  // each sample is cut into `columns` parts, and a column has `length` of those
      for (Index part = column * length; part < (column + 1) * length; ++part) sum += std::norm(w[part / columns]);
      out.push_back(std::sqrt(sum / double(length)));
    }
  }
};

}  // namespace

std::vector<Case> wavelet_cases() {
  const auto audio = [](Index samples) { return Spec{{{"time", samples, 1e-3}}, "samples", 1000}; };
  const double bump = 5.50099 / std::numbers::pi, morse = 2.16766 / std::numbers::pi;
  return {
      {"cwt",
       "columns = 'all', voices = 2",
       {audio(200)},
       "[frequency 9, time 200, part 2]",
       Transform{"bump", bump, 2, 9, 200, 0},
       true},
      {"cwt",
       "columns = 'all', voices = 1, wavelet = 'morse'",
       {audio(101)},
       "[frequency 5, time 101, part 2]",
       Transform{"morse", morse, 1, 5, 101, 0},
       true},
      {"cwt",
       "columns = 'all', voices = 1, wavelet = 'morlet', low = 50, high = 250",
       {audio(90)},
       "[frequency 3, time 90, part 2]",
       Transform{"morlet", 12 / std::numbers::pi, 1, 3, 90, 0},
       true},
      {"cwt",
       "columns = 7, voices = 2",
       {audio(200)},
       "[frequency 9, time 7]",
       Transform{"bump", bump, 2, 9, 200, 7},
       true,
       1e-3},
      {"cwt",
       "columns = 224, voices = 1, wavelet = 'morse'",
       {audio(101)},
       "[frequency 5, time 224]",
       Transform{"morse", morse, 1, 5, 101, 224},
       true,
       1e-2},
  };
}

}  // namespace sonoflow::testing
