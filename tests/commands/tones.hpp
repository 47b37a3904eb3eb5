// Recordings of tones at known times, and the rows of the tables that are made from them.
#pragma once

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <numbers>
#include <sonoflow/random.hpp>

#include "tests/support/workspace.hpp"

namespace sonoflow::testing {

struct Tone {
  double start, end, hertz, amplitude = 0.3;
};

/// Over faint noise.
inline void write_tones(const std::string& path, double seconds, const std::vector<Tone>& tones) {
  constexpr Index rate = 8000;
  std::vector<float> samples(std::llround(seconds * rate));
  Random(std::llround(1e6 * (tones[0].start + tones[0].amplitude))).fill(samples.data(), std::ssize(samples), 0.003);
  for (const Tone& tone : tones) {
    for (Index i = std::llround(tone.start * rate); i < std::llround(tone.end * rate); ++i)
      samples[i] += float(tone.amplitude * std::sin(2 * std::numbers::pi * tone.hertz * double(i) / rate));
  }
  synthetic::write_audio(path, samples, rate, 1);
}

/// Without the header.
inline std::vector<std::vector<std::string>> rows_of(const std::string& table) {
  std::vector<std::vector<std::string>> rows;
  for (const std::string& line : lines_of(table)) boost::split(rows.emplace_back(), line, boost::is_any_of(","));
  rows.erase(rows.begin());
  return rows;
}

}  // namespace sonoflow::testing
