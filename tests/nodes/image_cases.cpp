#include <algorithm>
#include <cmath>

#include "nodes/features/colours.hpp"
#include "tests/nodes/cases.hpp"

namespace sonoflow::testing {
namespace {

struct Picture {
  Index bands, frames, size;
  bool frames_first = false, grey = false;
  double decibels = 0;  // the range, for powers

  /// The share of source pixel i in a pixel of the result.
  double share(Index pixel, Index i, Index sources) const {
    const double ratio = double(sources) / double(size);
    const auto triangle = [&](Index at) {
      return std::max(0.0, 1 - std::abs(double(at) + 0.5 - (double(pixel) + 0.5) * ratio) / std::max(ratio, 1.0));
    };
    double sum = 0;
    for (Index at = 0; at < sources; ++at) sum += triangle(at);
    return triangle(i) / sum;
  }

  Doubles draw(Doubles x) const {
    const double peak = std::ranges::max(x);
    for (double& value : x) value = decibels > 0 ? std::max(10 * std::log10(value / peak), -decibels) : value;
    const auto [low, high] = std::ranges::minmax(x);
    Doubles image(3 * size * size);
    for (Index i = 0; i < bands * frames; ++i) {
      const Index band = frames_first ? i % bands : i / frames, frame = frames_first ? i / bands : i % frames;
      const int level = std::min(255, int(256 * (x[i] - low) / (high - low)));
      for (Index at = 0; at < std::ssize(image); ++at) {
        const unsigned colour = grey ? level : (kernels::viridis[level] >> (8 * (2 - at / (size * size)))) % 256;
        image[at] +=
            colour / 255.0 * share(at / size % size, bands - 1 - band, bands) * share(at % size, frame, frames);
      }
    }
    return image;
  }

  Doubles operator()(const Given& given) const {
    return by_rows(given.x(), bands * frames, [&](const Doubles& x) { return draw(x); });
  }
};

}  // namespace

std::vector<Case> image_cases() {
  return {
      {"image",
       "size = 7",
       {{{{"segment", 2}, {"frequency", 16}, {"time", 3}}}},
       "[segment 2, colour 3, row 7, column 7]",
       Picture{16, 3, 7},
       true},
      {"image",
       "size = 5, colours = 'grey', scale = 'decibels', range = 10",
       {{{{"time", 5}, {"frequency", 9}}, "power"}},
       "[colour 3, row 5, column 5]",
       Picture{9, 5, 5, true, true, 10},
       true},
  };
}

}  // namespace sonoflow::testing
