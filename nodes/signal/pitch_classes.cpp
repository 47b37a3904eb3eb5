#include "nodes/signal/pitch_classes.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace sonoflow::kernels {
namespace {

constexpr double octave = pitch_classes;  // in semitones

/// As MIDI numbers notes, so each C is a multiple of 12.
double note_of(double hertz, double tuning) {
  constexpr double concert_note = 69, concert_hertz = 440;
  return concert_note + octave * std::log2(hertz / concert_hertz) - tuning;
}

double gaussian(double distance, double deviation) { return std::exp(-std::pow(distance / deviation, 2) / 2); }

}  // namespace

Index pitch_class_of(double hertz, double tuning) {
  constexpr double rounding = 1e-6;
  const Index note = std::llround(note_of(hertz, tuning) + rounding);
  return (note % pitch_classes + pitch_classes) % pitch_classes;
}

Filters chroma_filters(const Axis& bins, double tuning) {
  constexpr double favoured_note = 81, favoured_spread = 2 * octave;
  constexpr double negligible = 1e-20;  // smaller weights would only give denormal products
  // 0 Hz has no pitch, and is put an octave and a half below the next bin.
  const auto note_at = [&](Index bin) {
    const double note = note_of(static_cast<double>(std::max<Index>(bin, 1)) * bins.step, tuning);
    return bin == 0 ? note - 1.5 * octave : note;
  };
  Filters filters;
  filters.weights.resize(pitch_classes * bins.size);
  for (Index i = 0; i < pitch_classes; ++i) filters.bands.push_back({0, bins.size, i * bins.size});
  for (Index bin = 0; bin < bins.size; ++bin) {
    const double note = note_at(bin), width = std::max(note_at(bin + 1) - note, 1.0);
    std::array<double, pitch_classes> shares{};
    double energy = 0;
    for (Index i = 0; i < pitch_classes; ++i) {
      shares[i] = gaussian(std::remainder(note - static_cast<double>(i), octave), width / 2);
      energy += shares[i] * shares[i];
    }
    const double gain = gaussian(note - favoured_note, favoured_spread) / std::sqrt(energy);
    for (Index i = 0; i < pitch_classes; ++i) {
      if (gain * shares[i] > negligible) filters.weights[i * bins.size + bin] = static_cast<float>(gain * shares[i]);
    }
  }
  return filters;
}

}  // namespace sonoflow::kernels
