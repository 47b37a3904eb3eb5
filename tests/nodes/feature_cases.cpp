#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/nodes/cases.hpp"

namespace sonoflow::testing {
namespace {

using Matrix = std::vector<Doubles>;  // [filter][bin]

constexpr double rate = 8000;
constexpr Index bins = 513;
constexpr double bin_step = rate / 1024;

Spec spectra(Index frames) {
  return {{{"channel", 2}, {"time", frames, 0.01}, {"frequency", bins, bin_step}}, "power", rate};
}
Spec map(const char* quantity = "log") {
  return {{{"channel", 2}, {"frequency", 5}, {"time", 19, 0.01}}, quantity, rate};
}
Spec frames(Index features) { return {{{"time", 7, 0.01}, {"feature", features}}, "", rate}; }

/// As librosa builds them.
Matrix slaney_filters(int count) {
  const double log_step = std::log(6.4) / 27, top = 15 + std::log(rate / 2 / 1000) / log_step;
  const auto edge = [&](int i) {
    const double mel = top * i / (count + 1);
    return mel < 15 ? mel * 200 / 3 : 1000 * std::exp(log_step * (mel - 15));
  };
  Matrix filters(count, Doubles(bins));
  for (int m = 0; m < count; ++m) {
    for (int k = 0; k < bins; ++k) {
      const double rising = (k * bin_step - edge(m)) / (edge(m + 1) - edge(m)),
                   falling = (edge(m + 2) - k * bin_step) / (edge(m + 2) - edge(m + 1));
      filters[m][k] = std::max(0.0, std::min(rising, falling)) * 2 / (edge(m + 2) - edge(m));
    }
  }
  return filters;
}

Matrix htk_filters(int count, double low) {
  const auto mel = [](double hertz) { return 1127 * std::log(1 + hertz / 700); };
  Matrix filters(count, Doubles(bins));
  for (int m = 0; m < count; ++m) {
    for (int k = 0; k < bins; ++k) {
      const double position = (mel(k * bin_step) - mel(low)) / (mel(rate / 2) - mel(low)) * (count + 1);
      filters[m][k] = std::max(0.0, 1 - std::abs(position - (m + 1)));
    }
  }
  return filters;
}

/// Four an octave over 256 samples: 17 of constant Q and 5 evenly spaced.
Matrix wavelet_filters() {
  const double q = std::pow(2, -0.25);
  Matrix filters;
  double centre = 0, deviation = 0;
  for (int j = 0; j < 17 + 5; ++j) {
    centre = j < 17 ? rate / 4 * (1 + q) * std::pow(q, j)
                    : centre - rate / 2 * std::pow(q, 17) * (1 - (1 - q) / (2 * q)) / 5;
    deviation = j < 17 ? rate * std::numbers::sqrt3 * (1 - q) * std::pow(q, j) / (2 * std::numbers::pi) : deviation;
    Doubles& filter = *filters.emplace(filters.begin(), bins);
    for (int k = 1; k < bins; ++k) {
      const double weight = std::exp(-std::pow(k * bin_step - centre, 2) / (2 * deviation * deviation));
      filter[k] = weight >= 1e-4 ? weight : 0;
    }
  }
  return filters;
}

/// The node's weights, if it has any, replace the non-zero entries in order.
auto filtered(const Matrix& shapes, Index count) {
  return [=](const Given& given) {
    Matrix filters = shapes;
    std::size_t next = 0;
    for (Doubles& filter : filters) {
      for (double& weight : filter)
        weight = weight > 1e-12 && !given.weights.empty() ? given.weights[0].at(next++) : weight;
    }
    return by_rows(given.x(), count * bins, [&](const Doubles& x) {
      Doubles energies(filters.size() * count);
      for (std::size_t i = 0; i < energies.size(); ++i) {
        for (Index k = 0; k < bins; ++k) energies[i] += filters[i / count][k] * x[i % count * bins + k];
      }
      return energies;
    });
  };
}

auto with_deltas(Index rows, Index count, int order, int reach) {
  const auto slopes = [=](const Doubles& x) {
    Doubles result(count);
    double divisor = 0;
    for (int k = 1; k <= reach; ++k) divisor += 2 * k * k;
    for (Index t = 0; t < count; ++t) {
      for (int k = 1; k <= reach; ++k)
        result[t] += k * (x[std::min(t + k, count - 1)] - x[std::max<Index>(t - k, 0)]) / divisor;
    }
    return result;
  };
  return [=](const Given& given) {
    return by_rows(given.x(), rows * count, [&](Doubles level) {
      Doubles all = level;
      for (int i = 0; i < order; ++i) {
        level = by_rows(level, count, slopes);
        all.insert(all.end(), level.begin(), level.end());
      }
      return all;
    });
  };
}

auto transposed(Index rows, Index columns) {
  return [=](const Given& given) {
    return by_rows(given.x(), rows * columns, [&](const Doubles& x) {
      Doubles result;
      for (Index i = 0; i < rows * columns; ++i) result.push_back(x[i % rows * columns + i / rows]);
      return result;
    });
  };
}

auto interleaved(const std::vector<Index>& runs) {
  return [=](const Given& given) {
    Doubles joined;
    for (Index row = 0; row < std::ssize(given.x()) / runs[0]; ++row) {
      for (std::size_t i = 0; i < runs.size(); ++i)
        std::copy_n(&given.inputs[i][row * runs[i]], runs[i], std::back_inserter(joined));
    }
    return joined;
  };
}

/// The harness fits on the same input, so the weights are checked by a test of their own.
auto standardized(Index features, Index inner) {
  return [=](const Given& given) {
    Doubles result = given.x();
    for (Index i = 0; i < std::ssize(result); ++i) {
      result[i] = (result[i] - given.weights[0][i / inner % features]) * given.weights[1][i / inner % features];
    }
    return result;
  };
}

}  // namespace

std::vector<Case> feature_cases() {
  const std::string map_shape = "[channel 2, frequency 5, time 19]";
  const Spec mono_map{{{"segment", 2}, {"frequency", 3}, {"time", 4, 0.01}}, "log", rate};
  const std::string wavelets = "filters = 'wavelet', per_octave = 4, span = 0.032";
  return {
      {"filterbank",
       "bands = 20",
       {spectra(15)},
       "[channel 2, frequency 20, time 15]",
       filtered(slaney_filters(20), 15)},
      {"filterbank",
       "filters = 'htk', normalize = 'peak', bands = 9, low = 10, high = 22050, weights = 'scratch'",
       {spectra(3)},
       "[channel 2, frequency 9, time 3]",
       filtered(htk_filters(9, 10), 3)},
      {"filterbank",
       "filters = 'htk', normalize = 'peak', bands = 9",
       {spectra(1)},
       "[channel 2, frequency 9, time 1]",
       filtered(htk_filters(9, 0), 1)},
      {"filterbank", wavelets, {spectra(2)}, "[channel 2, frequency 22, time 2]", filtered(wavelet_filters(), 2)},
      {"filterbank",
       wavelets + ", weights = 'tuned'",
       {spectra(11)},
       "[channel 2, frequency 22, time 11]",
       filtered(wavelet_filters(), 11)},

      {"log", "floor = 0.5, offset = 0.1", {map("power")}, map_shape, pointwise([](double x) {
         return std::log(std::max(x + 0.1, 0.5));
       })},
      {"decibels", "", {map("power")}, map_shape, pointwise([](double x) { return 10 * std::log10(x); })},
      {"decibels", "", {map("magnitude")}, map_shape, pointwise([](double x) { return 20 * std::log10(x); })},
      {"identity", "", {map()}, map_shape, pointwise([](double x) { return x; })},

      {"deltas", "reach = 9", {map()}, "[channel 6, frequency 5, time 19]", with_deltas(10, 19, 2, 9)},
      {"deltas",
       "order = 1, reach = 5",
       {mono_map},
       "[segment 2, channel 2, frequency 3, time 4]",
       with_deltas(3, 4, 1, 5)},

      {"normalize", "", {map()}, map_shape, standardized(10, 19)},
      {"normalize", "", {frames(21)}, "[time 7, feature 21]", standardized(21, 1)},

      {"transpose", "", {map()}, "[channel 2, time 19, frequency 5]", transposed(5, 19)},
      {"transpose", "", {frames(70)}, "[feature 70, time 7]", transposed(7, 70)},
      {"flatten", "", {map()}, "[time 19, feature 10]", transposed(10, 19)},
      {"flatten", "", {mono_map}, "[segment 2, time 4, feature 3]", transposed(3, 4)},

      {"concat", "", {frames(3), frames(1), frames(20)}, "[time 7, feature 24]", interleaved({3, 1, 20})},
      {"concat", "axis = 'frequency'", {map(), map()}, "[channel 2, frequency 10, time 19]", interleaved({95, 95})},
  };
}

}  // namespace sonoflow::testing
