// Levels, the gate, constant-Q and chroma, spectral descriptors and PCEN.
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "tests/nodes/cases.hpp"

namespace sonoflow::testing {
namespace {

constexpr double rate = 1000, pi = std::numbers::pi;

Spec waveform(Index samples) { return {{{"channel", 2}, {"time", samples, 1 / rate}}, "samples", rate}; }

Spec spectra(Index bins, const char* quantity) { return {{{"time", 5, 0.1}, {"frequency", bins, 25}}, quantity, rate}; }

Spec bands(Index count, double low, double per_octave) {
  Spec spec{{{"channel", 2}, {"frequency", count}, {"time", 6, 0.1}}, "magnitude", rate};
  for (Index i = 0; i < count; ++i) spec.axes[1].centres.push_back(low * std::exp2(double(i) / per_octave));
  return spec;
}

/// From [time][feature].
Doubles by_feature(const Doubles& values, Index features) {
  Doubles turned;
  for (Index feature = 0; feature < features; ++feature) {
    for (Index i = feature; i < std::ssize(values); i += features) turned.push_back(values[i]);
  }
  return turned;
}

/// RMS, peak and crossings of frames at `starts`. The last may have a length of its own.
auto levels(Index samples, Index length, const std::vector<Index>& starts, const std::function<double(double)>& scale,
            Index last_length = 0) {
  return [=](const Given& given) {
    return by_rows(given.x(), samples, [&](const Doubles& x) {
      Doubles values;
      for (const Index start : starts) {
        const Index window = start == starts.back() && last_length > 0 ? last_length : length;
        double squares = 0, peak = 0, crossings = 0;
        const Index first = std::max<Index>(start, 0);
        for (Index i = first; i < std::min(start + window, samples); ++i) {
          squares += x[i] * x[i];
          peak = std::max(peak, std::abs(x[i]));
          if (i > first && (x[i] < 0) != (x[i - 1] < 0)) ++crossings;
        }
        values.insert(values.end(),
                      {scale(std::sqrt(squares / double(window))), scale(peak), crossings / double(window)});
      }
      return by_feature(values, 3);
    });
  };
}

/// The definition, at the full sample rate.
auto constant_q(Index samples, Index hop, double low, Index bins, double per_octave) {
  return [=](const Given& given) {
    return by_rows(given.x(), samples, [&](const Doubles& x) {
      Doubles values;
      for (Index bin = 0; bin < bins; ++bin) {
        const double frequency = low * std::exp2(double(bin) / per_octave) / rate;
        const double length = 1 / std::tanh(std::numbers::ln2 / per_octave) / frequency;
        for (Index centre = 0; centre <= samples; centre += hop) {
          std::complex<double> sum;
          double area = 0;
          for (Index n = -Index(length / 2); n <= Index(length / 2); ++n) {
            const double window = 0.5 + 0.5 * std::cos(2 * pi * double(n) / length);
            area += window;
            if (centre + n >= 0 && centre + n < samples)
              sum += x[centre + n] * window * std::polar(1.0, 2 * pi * frequency * double(n));
          }
          values.push_back(std::abs(sum) * std::sqrt(length) / area);
        }
      }
      return values;
    });
  };
}

/// Of 5 frames of 21 bins, 25 Hz apart, with a tuning of 0.2.
Doubles chroma_of_spectra(const Given& given) {
  const auto semitones = [](double bin) { return 12 * std::log2(25 * bin / 27.5) - 0.2; };  // above A0
  return by_rows(given.x(), 105, [&](const Doubles& map) {
    const Doubles frames = by_rows(map, 21, [&](const Doubles& x) {
      Doubles classes(12);
      for (int bin = 0; bin < 21; ++bin) {
        const double pitch = bin == 0 ? semitones(1) - 18 : semitones(bin);
        const double width = std::max(semitones(bin + 1) - pitch, 1.0);
        Doubles bump;
        double squares = 0;
        for (int from_c = 0; from_c < 12; ++from_c) {
          const double distance = std::fmod(pitch - (from_c + 3) + 126, 12) - 6;
          bump.push_back(std::exp(-2 * distance * distance / (width * width)));
          squares += bump.back() * bump.back();
        }
        const double emphasis = std::exp(-0.5 * std::pow((pitch / 12 - 5) / 2, 2));
        for (int i = 0; i < 12; ++i) classes[i] += x[bin] * emphasis * bump[i] / std::sqrt(squares);
      }
      const double strongest = std::ranges::max(classes);
      for (double& value : classes) value /= strongest;
      return classes;
    });
    return by_feature(frames, 12);
  });
}

/// Of 40 bins from A, three to a semitone.
Doubles chroma_of_bands(const Given& given) {
  return by_rows(given.x(), 240, [](const Doubles& x) {
    Doubles classes(72);
    for (int i = 0; i < 240; ++i) classes[(9 + (i / 6 + 1) / 3) % 12 * 6 + i % 6] += x[i];
    return classes;
  });
}

/// Centroid, bandwidth, roll-off, flatness and flux of magnitudes.
Doubles describe(const Doubles& x, const Doubles& before) {
  const auto bins = double(x.size());
  double sum = 0, first_moment = 0, second_moment = 0, logs = 0, powers = 0, changes = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    sum += x[i];
    first_moment += x[i] * 25 * double(i);
    second_moment += x[i] * std::pow(25 * double(i), 2);
    logs += std::log(x[i] * x[i]);
    powers += x[i] * x[i];
    changes += std::pow(x[i] - before[i], 2);
  }
  std::size_t edge = 0;
  for (double below = x[0]; below < 0.85 * sum;) below += x[++edge];
  const double centroid = first_moment / sum;
  return {centroid, std::sqrt(second_moment / sum - centroid * centroid), 25 * double(edge),
          std::exp(logs / bins) * bins / powers, std::sqrt(changes)};
}

auto descriptors(Index bins, double exponent, const std::vector<int>& chosen) {
  return [=](const Given& given) {
    return by_rows(given.x(), 5 * bins, [&](Doubles map) {
      for (double& value : map) value = std::pow(value, exponent);
      Doubles before(map.begin(), map.begin() + bins);
      const Doubles frames = by_rows(map, bins, [&](const Doubles& x) {
        const Doubles all = describe(x, before);
        before = x;
        Doubles some;
        for (const int i : chosen) some.push_back(all[i]);
        return some;
      });
      return by_feature(frames, std::ssize(chosen));
    });
  };
}

auto pcen(Index band_count, double scale) {
  return [=](const Given& given) {
    Index row = 0;
    return by_rows(given.x(), 6, [&](const Doubles& x) {
      Doubles settings{(std::sqrt(65.0) - 1) / 32, 0.98, 2, 0.5};  // the time constant is 4 frames
      for (std::size_t i = 0; i < given.weights.size(); ++i) settings[i] = std::exp(given.weights[i][row % band_count]);
      ++row;
      Doubles y;
      double mean = 1;
      for (const double value : x) {
        mean += settings[0] * (scale * value - mean);
        const double evened = scale * value / std::pow(1e-6 + mean, settings[1]);
        y.push_back(std::pow(evened + settings[2], settings[3]) - std::pow(settings[2], settings[3]));
      }
      return y;
    });
  };
}

}  // namespace

std::vector<Case> measure_cases() {
  const std::string all_levels = "measures = 'rms peak, zero_crossings', ";
  const auto calibrated = [](double x) { return 20 * std::log10(x) + 3; };
  const auto amplified = [](double x) { return 10 * x; };
  const auto same = [](const Given& given) { return given.x(); };
  return {
      {"level",
       all_levels + "offset = 3",
       {waveform(600)},
       "[channel 2, feature 3]",
       levels(600, 600, {0}, calibrated)},
      {"level",
       all_levels + "offset = 3, window = 0.02",
       {waveform(65)},
       "[channel 2, feature 3, time 4]",
       levels(65, 20, {0, 20, 40, 60}, calibrated, 5)},
      {"level",
       all_levels + "offset = 3, window = 0.02, framing = 'whole'",
       {waveform(65)},
       "[channel 2, feature 3, time 3]",
       levels(65, 20, {0, 20, 40}, calibrated)},
      {"level",
       all_levels + "offset = 3, window = 0.1",
       {waveform(9)},
       "[channel 2, feature 3, time 1]",
       levels(9, 9, {0}, calibrated)},
      {"level",
       all_levels + "scale = 'linear', offset = 20, unit = 'samples', window = 36, hop = 16, framing = 'centred'",
       {waveform(48)},
       "[channel 2, feature 3, time 4]",
       levels(48, 36, {-18, -2, 14, 30}, amplified)},

      {"gate", "", {waveform(20)}, "[channel 2, time 20]", same},
      {"gate", "threshold = 0.5", {waveform(20), {{{"class", 3}}}}, "[channel 2, time 20]", same},

      {"cqt",
       "hop = 25, low = 100, bins = 20",
       {waveform(260)},
       "[channel 2, frequency 20, time 11]",
       constant_q(260, 25, 100, 20, 12)},
      // Halving the rate takes the far side lobes away from the low bins.
      {"cqt",
       "hop = 64, low = 12, bins = 30, per_octave = 6",
       {waveform(700)},
       "[channel 2, frequency 30, time 11]",
       constant_q(700, 64, 12, 30, 6),
       false,
       1e-3},

      {"chroma", "tuning = 0.2", {spectra(21, "power")}, "[feature 12, time 5]", chroma_of_spectra},
      {"chroma", "normalize = 'none'", {bands(40, 55, 36)}, "[channel 2, feature 12, time 6]", chroma_of_bands},

      {"descriptors", "", {spectra(37, "power")}, "[feature 5, time 5]", descriptors(37, 0.5, {0, 1, 2, 3, 4})},
      {"descriptors",
       "measures = 'flux flatness'",
       {spectra(21, "magnitude")},
       "[feature 2, time 5]",
       descriptors(21, 1, {4, 3})},
      {"descriptors", "measures = 'flatness'", {spectra(5, "power")}, "[feature 1, time 5]", descriptors(5, 0.5, {3})},

      {"pcen", "scale = 1000", {bands(3, 55, 12)}, "[channel 2, frequency 3, time 6]", pcen(3, 1000)},
      {"pcen", "weights = 'tuned'", {bands(19, 55, 12)}, "[channel 2, frequency 19, time 6]", pcen(19, 1)},
  };
}

}  // namespace sonoflow::testing
