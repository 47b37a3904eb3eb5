#include <cmath>
#include <complex>
#include <numbers>

#include "tests/nodes/cases.hpp"

namespace sonoflow::testing {
namespace {

constexpr double rate = 1000;
constexpr double turn = 2 * std::numbers::pi;

Spec audio(Index samples) { return {{{"time", samples, 1 / rate}}, "samples", rate}; }
Spec stereo(Index samples) { return {{{"channel", 2}, {"time", samples, 1 / rate}}, "samples", rate}; }

struct Frames {
  Index samples, window, hop, fft, count, first_start;
  bool hamming = false;  // symmetric; else periodic Hann
  bool mirror = false;
  std::string scale = "power";
  double preemphasis = 0;
  bool kaldi = false;  // Povey's window, no DC, and the scale of 16 bits

  double taper(Index i) const {
    if (kaldi) return 32768 * std::pow(std::sin(turn / 2 * double(i) / double(window - 1)), 1.7);
    return hamming ? 0.54 - 0.46 * std::cos(turn * double(i) / double(window - 1))
                   : 0.5 - 0.5 * std::cos(turn * double(i) / double(window));
  }

  double sample(const Doubles& x, Index at) const {
    while (mirror && (at < 0 || at >= samples)) at = at < 0 ? -at : 2 * (samples - 1) - at;
    return at < 0 || at >= samples ? 0 : x[at];
  }

  double level(const Doubles& x, Index frame, Index bin) const {
    std::complex<double> sum;
    double energy = 0;
    const Index start = first_start + frame * hop;
    double mean = 0;
    for (Index i = 0; kaldi && i < window; ++i) mean += sample(x, start + i) / double(window);
    for (Index i = 0; i < window; ++i) {
      sum += taper(i) *
             (sample(x, start + i) - mean - preemphasis * (sample(x, start + std::max<Index>(i - 1, 0)) - mean)) *
             std::polar(1.0, -turn * double(i * bin) / double(fft));
      energy += taper(i) * taper(i);
    }
    if (scale == "density") return (bin == 0 || 2 * bin == fft ? 1 : 2) * std::norm(sum) / (rate * energy);
    return scale == "power" ? std::norm(sum) : std::abs(sum);
  }

  Doubles operator()(const Given& given) const {
    return by_rows(given.x(), samples, [&](const Doubles& x) {
      Doubles levels;
      for (Index frame = 0; frame < count; ++frame) {
        for (Index bin = 0; bin <= fft / 2; ++bin) levels.push_back(level(x, frame, bin));
      }
      return levels;
    });
  }
};

auto segments(Index channels, Index samples, Index length, const std::vector<Index>& starts) {
  return [=](const Given& given) {
    return by_rows(given.x(), channels * samples, [&](const Doubles& x) {
      Doubles cut;
      for (const Index start : starts) {
        for (Index i = 0; i < channels * length; ++i) cut.push_back(x[i / length * samples + start + i % length]);
      }
      return cut;
    });
  };
}

using Complex = std::complex<double>;

/// Convolves along time with the impulse response of `response`, a function of z. `inner` values make a step.
auto filtered(Index steps, Index inner, const std::function<Complex(Complex)>& response) {
  constexpr Index points = 512;  // the responses here have died away by then
  Doubles impulse(steps);
  for (Index k = 0; k < points; ++k) {
    const double angle = turn * (double(k) + 0.5) / points;
    const Complex gain = response(std::polar(1.0, angle));
    for (Index t = 0; t < steps; ++t) impulse[t] += (gain * std::polar(1.0, angle * double(t))).real() / points;
  }
  return [=](const Given& given) {
    return by_rows(given.x(), steps * inner, [&](const Doubles& x) {
      Doubles y(x.size());
      for (Index i = 0; i < steps * inner; ++i) {
        for (Index lag = 0; lag <= i / inner; ++lag) y[i] += impulse[lag] * x[i - lag * inner];
      }
      return y;
    });
  };
}

/// From the definition, with no sections. An edge of 0 is absent.
auto butterworth(int order, double highpass, double lowpass) {
  return [=](Complex z) {
    const Complex s = (z - 1.0) / (z + 1.0);
    const double low = std::tan(turn * highpass / rate / 2), high = std::tan(turn * lowpass / rate / 2);
    const Complex scaled = lowpass == 0 ? low / s : (s * s + low * high) / (s * (high - low));
    Complex gain = 1;
    for (int k = 1; k <= order; ++k) gain /= scaled - std::polar(1.0, turn * (2 * k + order - 1) / (4 * order));
    return gain;
  };
}

Complex own_sections(Complex z) {
  return (1.0 + 0.5 / z - 0.25 / (z * z)) / (2.0 - 1.0 / z + 0.6 / (z * z)) * (1.0 - 0.9 / z) / (1.0 + 0.3 / z);
}

}  // namespace

std::vector<Case> signal_cases() {
  const std::string hamming = "taper = 'hamming', symmetric = true, ";
  const Spec frames{{{"time", 20, 1 / rate}, {"feature", 3}}, "power", 16000};
  return {
      {"biquad", "lowpass = 100", {audio(40)}, "[time 40]", filtered(40, 1, butterworth(2, 0, 100))},
      {"biquad", "lowpass = 300, order = 5", {frames}, "[time 20, feature 3]", filtered(20, 3, butterworth(5, 0, 300))},
      {"biquad",
       "highpass = 80, order = 3",
       {stereo(30)},
       "[channel 2, time 30]",
       filtered(30, 1, butterworth(3, 80, 0))},
      {"biquad",
       "highpass = 100, lowpass = 350, order = 3",
       {audio(40)},
       "[time 40]",
       filtered(40, 1, butterworth(3, 100, 350))},
      {"biquad",
       "highpass = 100, lowpass = 350, order = 5",
       {audio(120)},
       "[time 120]",
       filtered(120, 1, butterworth(5, 100, 350))},
      {"biquad", "highpass = 150, lowpass = 250", {audio(40)}, "[time 40]", filtered(40, 1, butterworth(2, 150, 250))},
      {"biquad",
       "sections = '[[1, 0.5, -0.25, 2, -1, 6e-1]; [1 -0.9 0 1 0.3 0]]'",
       {audio(40)},
       "[time 40]",
       filtered(40, 1, own_sections)},

      {"segment",
       "length = 0.02, hop = 0.01",
       {stereo(54)},
       "[segment 4, channel 2, time 20]",
       segments(2, 54, 20, {0, 10, 20, 30})},
      {"segment",
       "length = 0.02, hop = 0.01",
       {audio(46)},
       "[segment 4, time 20]",
       segments(1, 46, 20, {0, 10, 20, 26})},
      {"segment", "", {audio(30)}, "[segment 1, time 30]", segments(1, 30, 30, {0}), true},

      {"stft",
       "unit = 'samples', window = 128, hop = 32",
       {audio(320)},
       "[time 11, frequency 65]",
       Frames{320, 128, 32, 128, 11, -64}},
      {"stft",
       hamming + "window = 0.1, hop = 0.04, framing = 'centred_inside', padding = 'mirror'",
       {stereo(200)},
       "[channel 2, time 5, frequency 65]",
       Frames{200, 100, 40, 128, 5, -50, true, true}},
      {"stft",
       "window = 0.1, hop = 0.01, padding = 'mirror'",
       {audio(17)},
       "[time 2, frequency 65]",
       Frames{17, 100, 10, 128, 2, -50, false, true}},
      {"stft",
       hamming + "framing = 'leading', scale = 'magnitude', fft = 90",
       {audio(101)},
       "[time 5, frequency 46]",
       Frames{101, 40, 20, 90, 5, 0, true, false, "magnitude"}},
      {"stft",
       hamming + "framing = 'whole', scale = 'density'",
       {audio(100)},
       "[time 4, frequency 33]",
       Frames{100, 40, 20, 64, 4, 0, true, false, "density"}},
      {"stft",
       "unit = 'samples', window = 37, fft = 37, hop = 9, scale = 'density'",
       {audio(50)},
       "[time 6, frequency 19]",
       Frames{50, 37, 9, 37, 6, -18, false, false, "density"}},
      {"stft",
       "unit = 'samples', window = 134, fft = 134, hop = 60, scale = 'magnitude'",
       {audio(150)},
       "[time 3, frequency 68]",
       Frames{150, 134, 60, 134, 3, -67, false, false, "magnitude"}},
      {"stft",
       hamming + "framing = 'whole', preemphasis = 0.97",
       {audio(100)},
       "[time 4, frequency 33]",
       Frames{100, 40, 20, 64, 4, 0, true, false, "power", 0.97}},
      {"stft",
       "framing = 'whole', preemphasis = 0.97, taper = 'povey', remove_dc = true, gain = 32768",
       {audio(100)},
       "[time 4, frequency 33]",
       Frames{100, 40, 20, 64, 4, 0, false, false, "power", 0.97, true}},
      {"stft",
       "unit = 'samples', window = 2, hop = 1, framing = 'whole'",
       {audio(5)},
       "[time 4, frequency 2]",
       Frames{5, 2, 1, 2, 4, 0}},
  };
}

}  // namespace sonoflow::testing
