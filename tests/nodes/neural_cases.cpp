#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "tests/nodes/cases.hpp"

namespace sonoflow::testing {
namespace {

Spec map(Index channels, Index bands, Index frames) {
  return {{{"channel", channels}, {"frequency", bands}, {"time", frames, 0.01}}};
}
Spec frames(Index count, Index features) { return {{{"time", count, 0.01}, {"feature", features}}}; }

Doubles dropped(Doubles values, const Given& given, double rate) {
  if (!given.training || rate == 0) return values;
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = given.actual[i] == 0 ? 0 : values[i] / (1 - rate);
  return values;
}

auto batch_norm(Index features, Index inner, bool relu = false, double rate = 0) {
  return [=](const Given& given) { return dropped(normalized(given.x(), given, features, inner, relu), given, rate); };
}

auto dense(Index inputs, Index outputs) {
  return [=](const Given& given) {
    return by_rows(given.x(), inputs, [&](const Doubles& x) {
      Doubles y = given.weights[1];
      for (Index i = 0; i < inputs * outputs; ++i) y[i % outputs] += x[i / outputs] * given.weights[0][i];
      return y;
    });
  };
}

struct Block {
  Index inputs, bands, frames, outputs;
  Index taps = 3, padding = 0, pool = 2, pool_padding = 0;
  double rate = 0;

  Index convolved_bands() const { return bands + 2 * padding - taps + 1; }

  Doubles convolve(const Doubles& x, const Doubles& kernel) const {
    Doubles y(outputs * convolved_bands() * frames);
    for (Index i = 0; i < std::ssize(y); ++i) {
      const Index t = i % frames, band = i / frames % convolved_bands(), out = i / frames / convolved_bands();
      for (Index j = 0; j < taps * inputs; ++j) {
        const Index source = band + j / inputs - padding;
        if (source >= 0 && source < bands)
          y[i] += kernel[out * taps * inputs + j] * x[(j % inputs * bands + source) * frames + t];
      }
    }
    return y;
  }

  /// After ReLU, so nothing is below 0.
  Doubles pooled(const Doubles& x) const {
    Doubles y(((convolved_bands() - 1 + pool_padding) / pool + 1) * frames);
    for (Index i = 0; i < std::ssize(x); ++i) {
      double& maximum = y[(i / frames + pool_padding) / pool * frames + i % frames];
      maximum = std::max(maximum, x[i]);
    }
    return y;
  }

  Doubles operator()(const Given& given) const {
    Doubles y =
        by_rows(given.x(), inputs * bands * frames, [&](const Doubles& x) { return convolve(x, given.weights[4]); });
    y = normalized(y, given, outputs, convolved_bands() * frames, true);
    return dropped(by_rows(y, convolved_bands() * frames, [&](const Doubles& x) { return pooled(x); }), given, rate);
  }
};

struct Temporal {
  Index frames, features, chunk, maps;

  double basis(Index k, Index t) const {
    return std::sqrt((k == 0 ? 1.0 : 2.0) / double(chunk)) *
           std::cos(std::numbers::pi * (double(t) + 0.5) * double(k) / double(chunk));
  }

  double value(const Doubles& x, const Doubles& weights, Index frame, Index column) const {
    Doubles series;
    double mean = 0;
    for (Index t = 0; t < chunk; ++t) {
      series.push_back(x[std::min(frame / chunk * chunk + t, frames - 1) * features + column % features]);
      mean += series.back() / double(chunk);
    }
    for (double& each : series) each = column < features ? each : (each - mean) * (each - mean);
    double sum = 0;
    for (Index k = 0; k < chunk; ++k) {
      for (Index t = 0; t < chunk; ++t)
        sum += basis(k, frame % chunk) * weights[k * maps * features + column] * basis(k, t) * series[t];
    }
    return sum;
  }

  Doubles operator()(const Given& given) const {
    return by_rows(given.x(), frames * features, [&](const Doubles& x) {
      Doubles y;
      for (Index i = 0; i < frames * maps * features; ++i)
        y.push_back(value(x, given.weights[0], i / (maps * features), i % (maps * features)));
      return y;
    });
  }
};

/// For each feature of each [length][features], a function of its series over time.
auto over_time(Index length, Index features, const std::function<double(const Given&, const Doubles&, Index)>& each) {
  return [=](const Given& given) {
    return by_rows(given.x(), length * features, [&](const Doubles& x) {
      Doubles y;
      for (Index n = 0; n < features; ++n) {
        Doubles series;
        for (Index t = 0; t < length; ++t) series.push_back(x[t * features + n]);
        y.push_back(each(given, series, n));
      }
      return y;
    });
  };
}

auto mean_pool(Index length, Index features) {
  return over_time(length, features, [=](const Given&, const Doubles& series, Index) {
    return std::accumulate(series.begin(), series.end(), 0.0) / double(length);
  });
}

auto transformer(Index length, Index features) {
  return over_time(length, features, [=](const Given& given, const Doubles& series, Index n) {
    double sum = 0;
    for (Index k = 0; 2 * k <= length; ++k) {
      std::complex<double> bin;
      for (Index t = 0; t < length; ++t)
        bin += series[t] * std::polar(1.0, -2 * std::numbers::pi * double(k * t) / double(length));
      sum += given.weights[0][k * features + n] * std::sqrt(std::norm(bin / double(length)) + 1e-12);
    }
    return sum;
  });
}

auto stacked(Index length, Index features, Index reach) {
  return [=](const Given& given) {
    return by_rows(given.x(), length * features, [&](const Doubles& x) {
      Doubles padded, y;
      for (Index t = -reach; t < length + reach; ++t) {
        const auto frame = x.begin() + std::clamp<Index>(t, 0, length - 1) * features;
        padded.insert(padded.end(), frame, frame + features);
      }
      for (Index t = 0; t < length; ++t)
        y.insert(y.end(), padded.begin() + t * features, padded.begin() + (t + 2 * reach + 1) * features);
      return y;
    });
  };
}

}  // namespace

Doubles normalized(Doubles x, const Given& given, Index features, Index inner, bool relu) {
  const auto feature = [&](std::size_t i) { return i / inner % features; };
  Doubles mean = given.weights[2], variance = given.weights[3];
  if (given.training) {
    const double count = double(x.size()) / double(features);
    mean = variance = Doubles(features);
    for (std::size_t i = 0; i < x.size(); ++i) mean[feature(i)] += x[i] / count;
    for (std::size_t i = 0; i < x.size(); ++i) variance[feature(i)] += std::pow(x[i] - mean[feature(i)], 2) / count;
  }
  for (std::size_t i = 0; i < x.size(); ++i) {
    const std::size_t f = feature(i);
    x[i] = (x[i] - mean[f]) / std::sqrt(variance[f] + 1e-5) * given.weights[0][f] + given.weights[1][f];
    if (relu) x[i] = std::max(x[i], 0.0);
  }
  return x;
}

std::vector<Case> neural_cases() {
  const Spec segments{{{"segment", 2}, {"time", 6, 0.01}, {"feature", 3}}};
  const Spec mono{{{"segment", 2}, {"frequency", 8}, {"time", 3, 0.01}}};
  return {
      {"relu", "", {frames(5, 7)}, "[time 5, feature 7]", pointwise([](double x) { return std::max(x, 0.0); })},
      {"dropout",
       "rate = 0.25",
       {frames(5, 7)},
       "[time 5, feature 7]",
       [](const Given& given) { return dropped(given.x(), given, 0.25); }},

      {"batch_norm", "", {map(2, 70, 19)}, "[channel 2, frequency 70, time 19]", batch_norm(140, 19)},
      {"batch_norm",
       "relu = true, dropout = 0.5",
       {frames(40, 133)},
       "[time 40, feature 133]",
       batch_norm(133, 1, true, 0.5)},

      {"dense", "units = 19", {frames(41, 37)}, "[time 41, feature 19]", dense(37, 19)},
      {"dense", "units = 'same'", {frames(5, 7), frames(5, 3)}, "[time 5, feature 3]", dense(7, 3)},
      {"dense", "units = 'classes'", {{{{"feature", 1}}}}, "[class 5]", dense(1, case_classes)},

      {"conv_block",
       "pool_padding = 1",
       {map(2, 12, 27)},
       "[channel 4, frequency 6, time 27]",
       Block{2, 12, 27, 4, 3, 0, 2, 1}},
      {"conv_block",
       "channels = 15, dropout = 0.5",
       {map(7, 9, 5)},
       "[channel 15, frequency 4, time 5]",
       Block{7, 9, 5, 15, 3, 0, 2, 0, 0.5}},
      {"conv_block",
       "padding = 1, pool = 1",
       {map(20, 4, 23)},
       "[channel 40, frequency 4, time 23]",
       Block{20, 4, 23, 40, 3, 1, 1}},
      {"conv_block",
       "channels = 3, kernel = 5, padding = 3, pool = 3",
       {mono},
       "[segment 2, channel 3, frequency 4, time 3]",
       Block{1, 8, 3, 3, 5, 3, 3}},

      {"dct_temporal", "chunk = 4", {frames(8, 19)}, "[time 8, feature 38]", Temporal{8, 19, 4, 2}},
      {"dct_temporal", "chunk = 4", {frames(10, 3)}, "[time 10, feature 6]", Temporal{10, 3, 4, 2}},
      {"dct_temporal", "variance = false", {frames(5, 3)}, "[time 5, feature 3]", Temporal{5, 3, 5, 1}, true},

      {"mean_pool", "", {frames(7, 19)}, "[feature 19]", mean_pool(7, 19)},
      {"mean_pool", "", {segments}, "[segment 2, feature 3]", mean_pool(6, 3)},
      {"temporal_transformer", "", {frames(7, 19)}, "[feature 19]", transformer(7, 19), true},
      {"temporal_transformer", "", {frames(24, 5)}, "[feature 5]", transformer(24, 5), true},
      {"temporal_transformer", "", {frames(21, 5)}, "[feature 5]", transformer(21, 5), true},
      {"temporal_transformer", "", {frames(10, 5)}, "[feature 5]", transformer(10, 5), true},
      {"temporal_transformer", "", {segments}, "[segment 2, feature 3]", transformer(6, 3), true},
      {.type = "stack_frames",
       .settings = "draw = 3",
       .inputs = {frames(7, 19)},
       .output = "[time 7, feature 95]",
       .reference = stacked(7, 19, 2),
       .draws = true},
      {"stack_frames", "reach = 8", {segments}, "[segment 2, time 6, feature 51]", stacked(6, 3, 8)},
  };
}

}  // namespace sonoflow::testing
