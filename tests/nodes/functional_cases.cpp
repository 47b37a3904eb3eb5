#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "tests/nodes/cases.hpp"

namespace sonoflow::testing {
namespace {

constexpr double step = 0.01;
constexpr Index frames = 60;

double mean_of(const Doubles& x, const std::function<double(double)>& f = std::identity()) {
  double sum = 0;
  for (const double value : x) sum += f(value) / double(x.size());
  return sum;
}
double moment(const Doubles& x, int order) {
  return mean_of(x, [&, mean = mean_of(x)](double v) { return std::pow(v - mean, order); });
}
double deviation(const Doubles& x) { return std::sqrt(moment(x, 2)); }
double range(const Doubles& x) { return std::ranges::max(x) - std::ranges::min(x); }
double limited(double x) { return std::clamp(x, -20.0, 20.0); }
void append(Doubles& to, const Doubles& values) { to.insert(to.end(), values.begin(), values.end()); }

Doubles differences(const Doubles& x) {
  Doubles result(x.size());
  std::adjacent_difference(x.begin(), x.end(), result.begin());
  return {result.begin() + 1, result.end()};
}
double positive_share(const Doubles& x) {
  return mean_of(x, [](double v) { return v > 0 ? 1 : 0; });
}

/// By Gauss-Jordan elimination; entry(i, size) is the right-hand side.
Doubles solve(int size, const std::function<double(int, int)>& entry) {
  std::vector<Doubles> rows(size);
  for (int i = 0; i < size * (size + 1); ++i) rows[i / (size + 1)].push_back(entry(i / (size + 1), i % (size + 1)));
  for (int pivot = 0; pivot < size; ++pivot) {
    for (int row = 0; row < size; ++row) {
      const double factor = row == pivot ? 0 : rows[row][pivot] / rows[pivot][pivot];
      for (int column = 0; column <= size; ++column) rows[row][column] -= factor * rows[pivot][column];
    }
  }
  Doubles solution;
  for (int i = 0; i < size; ++i) solution.push_back(rows[i][size] / rows[i][i]);
  return solution;
}

/// The coefficients, highest power first, then the mean squared error.
Doubles polynomial_fit(const Doubles& x, int degree) {
  Doubles fit = solve(degree + 1, [&](int i, int j) {
    double sum = 0;
    for (int t = 0; t < frames; ++t) sum += std::pow(t, degree - i) * (j <= degree ? std::pow(t, degree - j) : x[t]);
    return sum;
  });
  Doubles errors = x;
  for (int i = 0; i < frames * (degree + 1); ++i)
    errors[i % frames] -= fit[i / frames] * std::pow(i % frames, degree - i / frames);
  fit.push_back(moment(errors, 2));
  return fit;
}

Doubles linear_prediction(const Doubles& x) {
  const auto r = [&](int lag) { return std::inner_product(x.begin() + lag, x.end(), x.begin(), 0.0); };
  Doubles a = solve(5, [&](int i, int j) { return j < 5 ? r(std::abs(i - j)) : -r(i + 1); });
  double error = r(0);
  for (int i = 0; i < 5; ++i) error += a[i] * r(i + 1);
  a.insert(a.begin(), error / frames);
  return a;
}

Doubles segment_statistics(const Doubles& x) {
  const auto trailing = [&](int t) {
    return ((x[t] + x[std::max(t - 1, 0)] + x[std::max(t - 2, 0)]) / 3 - std::ranges::min(x)) / range(x);
  };
  Doubles boundaries{0};
  for (int t = 1; t < frames; ++t) {
    const auto crosses = [&](double level) { return (trailing(t) > level) != (trailing(t - 1) > level); };
    if ((crosses(0.25) || crosses(0.75)) && t * step > boundaries.back() + 2.5 * step) boundaries.push_back(t * step);
  }
  const Doubles lengths = differences(boundaries);
  return {mean_of(lengths), std::ranges::max(lengths), std::ranges::min(lengths), deviation(lengths)};
}

/// An extremum is a point from which, on both sides, the series moves a tenth of its range before it passes that point.
Doubles peak_statistics(const Doubles& x) {
  const auto stands_out = [&](int t, int sign, int way) {
    for (int i = t + way; i >= 0 && i < frames && sign * x[i] <= sign * x[t]; i += way) {
      if (sign * (x[t] - x[i]) > 0.1 * range(x)) return true;
    }
    return false;
  };
  Doubles times, heights, depths, rises, falls;
  for (int t = 0, last = -1; t < frames; ++t) {
    for (const int sign : {1, -1}) {
      if (!stands_out(t, sign, 1) || !stands_out(t, sign, -1)) continue;
      (sign > 0 ? heights : depths).push_back(x[t]);
      if (sign > 0) times.push_back(t * step);
      if (last >= 0) (sign > 0 ? rises : falls).push_back(sign * (x[t] - x[last]) / ((t - last) * step));
      last = t;
    }
  }
  return {mean_of(differences(times)),
          deviation(differences(times)),
          range(heights),
          range(heights) / range(x),
          mean_of(heights),
          mean_of(heights) - mean_of(x),
          limited(mean_of(heights) / mean_of(x)),
          range(depths) / range(x),
          mean_of(rises),
          deviation(rises),
          mean_of(falls),
          deviation(falls)};
}

Doubles common_statistics(const Doubles& x) {
  Doubles sorted = x;
  std::ranges::sort(sorted);
  const auto p = [&](double percent) {
    const double at = percent / 100 * (frames - 1);
    return sorted[int(at)] + (at - std::floor(at)) * (sorted[int(at) + 1] - sorted[int(at)]);
  };
  Doubles all{range(x), double(std::ranges::max_element(x) - x.begin()) / frames,
              double(std::ranges::min_element(x) - x.begin()) / frames};
  append(all, {p(25), p(50), p(75), p(50) - p(25), p(75) - p(50), p(75) - p(25), p(1), p(99), p(99) - p(1)});
  append(all, {deviation(x), moment(x, 3) / std::pow(deviation(x), 3), moment(x, 4) / std::pow(deviation(x), 4)});
  append(all, segment_statistics(x));
  for (const double level : {0.25, 0.5, 0.75, 0.9})
    all.push_back(mean_of(x, [&](double v) { return v > sorted[0] + level * range(x) ? 1 : 0; }));
  append(all, {positive_share(differences(x)), positive_share(differences(differences(x)))});
  append(all, linear_prediction(x));
  append(all, {std::sqrt(mean_of(x, [](double v) { return v * v; })),
               std::exp(mean_of(x, [](double v) { return std::log(std::abs(v)); })) /
                   mean_of(x, [](double v) { return std::abs(v); })});
  append(all, peak_statistics(x));
  return all;
}

Doubles functionals(const Doubles& raw) {
  const auto at = [](const Doubles& x, int t) { return x[std::clamp<int>(t, 0, frames - 1)]; };
  Doubles x, delta;
  for (int t = 0; t < frames; ++t) x.push_back((at(raw, t - 1) + raw[t] + at(raw, t + 1)) / 3);
  for (int t = 0; t < frames; ++t)
    delta.push_back((at(x, t + 1) - at(x, t - 1) + 2 * (at(x, t + 2) - at(x, t - 2))) / 10);
  Doubles all = common_statistics(x);
  all.push_back(mean_of(x));
  append(all, polynomial_fit(x, 1));
  append(all, polynomial_fit(x, 2));
  double weighted = 0;
  for (int t = 0; t < frames; ++t) weighted += t * x[t];
  all.push_back(limited(weighted / (frames * frames * mean_of(x))));
  append(all, common_statistics(delta));
  all.push_back(mean_of(delta, [](double v) { return std::max(v, 0.0); }) / positive_share(delta));
  return all;
}

Doubles cepstra(const Given& given) {
  return by_rows(given.x(), 26 * 3, [](const Doubles& x) {
    Doubles c(14 * 3);
    for (int i = 1; i <= 14; ++i) {
      for (int m = 0; m < 26; ++m) {
        const double weight = (1 + 11 * std::sin(std::numbers::pi * i / 22)) * std::sqrt(2.0 / 26) *
                              std::cos(std::numbers::pi * i * (m + 0.5) / 26);
        for (int t = 0; t < 3; ++t) c[(i - 1) * 3 + t] += weight * x[m * 3 + t];
      }
    }
    return c;
  });
}

}  // namespace

std::vector<Case> functional_cases() {
  return {
      {"mfcc",
       "",
       {{{{"segment", 2}, {"frequency", 26}, {"time", 3}}, "log"}},
       "[segment 2, coefficient 14, time 3]",
       cepstra},
      {"functionals",
       "",
       {{{{"segment", 2}, {"frequency", 4}, {"time", frames, step}}}},
       "[segment 2, feature 400]",
       [](const Given& given) { return by_rows(given.x(), frames, functionals); },
       false,
       1e-7},
  };
}

}  // namespace sonoflow::testing
