#include "nodes/features/contour_statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

namespace sonoflow::kernels {
namespace {

using Series = std::vector<double>;

double ratio(double a, double b) { return b != 0 ? a / b : 0; }
/// For a mean as the divisor, which may lie near zero.
double limited_ratio(double a, double b) { return std::clamp(ratio(a, b), -20.0, 20.0); }

/// All zero if there are no values.
struct Summary {
  double count, low = 0, high = 0, mean = 0, deviation = 0;

  explicit Summary(const Series& values) : count(static_cast<double>(values.size())) {
    if (values.empty()) return;
    low = std::ranges::min(values);
    high = std::ranges::max(values);
    mean = low == high ? low : std::reduce(values.begin(), values.end()) / count;
    for (const double value : values) deviation += (value - mean) * (value - mean);
    deviation = std::sqrt(deviation / count);
  }

  double range() const { return high - low; }
};

/// Writes the statistics of one series, a group at a time.
class Describer {
 public:
  Describer(const Series& x, double step, float*& out) : x_(x), all_(x), n_(std::ssize(x)), step_(step), out_(out) {}

  /// The 45 that a contour and its delta share.
  void common() {
    order();
    moments();
    segments();
    times();
    prediction();
    means();
    peaks();
  }

  void regression() {
    // Polynomials that are orthogonal over the frames, so that each coefficient stands alone.
    const double n = all_.count, middle = (n - 1) / 2, spread = (n * n - 1) / 12;
    double linear = 0, quadratic = 0;
    for (Index t = 0; t < n_; ++t) {
      const double u = static_cast<double>(t) - middle;
      linear += u * (x_[t] - all_.mean) / n;
      quadratic += (u * u - spread) * (x_[t] - all_.mean) / n;
    }
    const double slope = ratio(linear, spread), bend = ratio(quadratic, spread * (n * n - 4) / 15);
    const double line_error = std::max(all_.deviation * all_.deviation - slope * linear, 0.0);
    put({all_.mean, slope, all_.mean - slope * middle, line_error});
    put({bend, slope - 2 * bend * middle, all_.mean - slope * middle + bend * (middle * middle - spread),
         std::max(line_error - bend * quadratic, 0.0)});
    put({limited_ratio(linear + middle * all_.mean, n * all_.mean)});
  }

  void positive_mean() {
    Series positive;
    std::ranges::copy_if(x_, std::back_inserter(positive), [](double value) { return value > 0; });
    put({Summary(positive).mean});
  }

 private:
  void put(std::initializer_list<double> values) {
    for (const double value : values) *out_++ = static_cast<float>(value);
  }

  double level(double share) const { return all_.low + share * all_.range(); }

  void order() {
    const auto place = [&](double value) {
      return static_cast<double>(std::ranges::find(x_, value) - x_.begin()) / all_.count;
    };
    Series sorted = x_;
    std::ranges::sort(sorted);
    const auto at = [&](double share) {
      const double position = share * (all_.count - 1);
      const auto below = static_cast<Index>(position);
      return std::lerp(sorted[below], sorted[std::min(below + 1, n_ - 1)], position - static_cast<double>(below));
    };
    const double q1 = at(0.25), q2 = at(0.5), q3 = at(0.75), p1 = at(0.01), p99 = at(0.99);
    put({all_.range(), place(all_.high), place(all_.low), q1, q2, q3, q2 - q1, q3 - q2, q3 - q1, p1, p99, p99 - p1});
  }

  void moments() {
    const double gain = ratio(1, all_.deviation);
    double cubes = 0, fourths = 0;
    for (const double value : x_) {
      const double z = (value - all_.mean) * gain;
      cubes += z * z * z;
      fourths += z * z * z * z;
    }
    put({all_.deviation, cubes / all_.count, fourths / all_.count});
  }

  void segments() {
    Series lengths;
    int last_zone = 0;
    for (Index t = 0, boundary = 0; t < n_; ++t) {
      const double mean = (x_[std::max<Index>(t - 2, 0)] + x_[std::max<Index>(t - 1, 0)] + x_[t]) / 3;
      const int zone = (mean > level(0.25) ? 1 : 0) + (mean > level(0.75) ? 1 : 0);
      if (zone != last_zone && t - boundary > 2) {
        lengths.push_back(static_cast<double>(t - boundary) * step_);
        boundary = t;
      }
      last_zone = zone;
    }
    const Summary summary(lengths);
    put({summary.mean, summary.high, summary.low, summary.deviation});
  }

  void times() {
    for (const double share : {0.25, 0.5, 0.75, 0.9}) {
      put({static_cast<double>(std::ranges::count_if(x_, [&](double value) { return value > level(share); })) /
           all_.count});
    }
    double rising = 0, curving = 0;
    for (Index t = 1; t < n_; ++t) {
      rising += x_[t] > x_[t - 1] ? 1 : 0;
      curving += t > 1 && x_[t] - x_[t - 1] > x_[t - 1] - x_[t - 2] ? 1 : 0;
    }
    put({ratio(rising, all_.count - 1), ratio(curving, all_.count - 2)});
  }

  /// Levinson and Durbin's recursion.
  void prediction() {
    std::array<double, 6> correlation{}, a{1};
    for (Index lag = 0; lag < std::min<Index>(6, n_); ++lag)
      correlation[lag] = std::transform_reduce(x_.begin() + lag, x_.end(), x_.begin(), 0.0);
    double error = correlation[0];
    for (int order = 1; order <= 5 && error > 0; ++order) {
      double reflection = 0;
      for (int i = 0; i < order; ++i) reflection -= a[i] * correlation[order - i] / error;
      const auto before = a;
      for (int i = 1; i <= order; ++i) a[i] += reflection * before[order - i];
      error *= 1 - reflection * reflection;
    }
    put({error / all_.count, a[1], a[2], a[3], a[4], a[5]});
  }

  void means() {
    double sum = 0, logs = 0, product = 1, nonzero = 0;
    for (const double value : x_) {
      if (value == 0) continue;
      sum += std::abs(value);
      nonzero += 1;
      product *= std::abs(value);
      if (product < 1e-200 || product > 1e200) logs += std::log(std::exchange(product, 1));
    }
    put({std::hypot(all_.mean, all_.deviation),
         nonzero > 0 ? std::exp((logs + std::log(product)) / nonzero) * all_.count / sum : 1});
  }

  /// Alternating maxima and minima. Each counts once the series has moved a tenth of its range away
  /// from it on both sides.
  std::vector<Index> extrema() const {
    std::vector<Index> found;
    Index top = 0, bottom = 0;
    int direction = 0;
    for (Index t = 1; t < n_; ++t) {
      if (x_[t] > x_[top]) top = t;
      if (x_[t] < x_[bottom]) bottom = t;
      const bool falls = direction >= 0 && x_[top] - x_[t] > 0.1 * all_.range();
      if (!falls && (direction > 0 || x_[t] - x_[bottom] <= 0.1 * all_.range())) continue;
      if (direction != 0) found.push_back(falls ? top : bottom);
      direction = falls ? -1 : 1;
      top = bottom = t;
    }
    return found;
  }

  void peaks() {
    const std::vector<Index> points = extrema();
    Series heights, depths, distances, rises, falls;
    for (std::size_t i = 0; i < points.size(); ++i) {
      const Index t = points[i];
      const bool peak = x_[t] > x_[t - 1];
      (peak ? heights : depths).push_back(x_[t]);
      if (peak && i >= 2) distances.push_back(static_cast<double>(t - points[i - 2]) * step_);
      if (i >= 1)
        (peak ? rises : falls)
            .push_back(std::abs(x_[t] - x_[points[i - 1]]) / (static_cast<double>(t - points[i - 1]) * step_));
    }
    const Summary distance(distances), height(heights), rise(rises), fall(falls);
    put({distance.mean, distance.deviation, height.range(), ratio(height.range(), all_.range()), height.mean});
    put({heights.empty() ? 0 : height.mean - all_.mean, limited_ratio(height.mean, all_.mean),
         ratio(Summary(depths).range(), all_.range())});
    put({rise.mean, rise.deviation, fall.mean, fall.deviation});
  }

  const Series& x_;
  Summary all_;
  Index n_;
  double step_;
  float*& out_;
};

}  // namespace

void compute_functionals(const float* contour, Index frames, double step, float* out) {
  const auto inside = [&](Index t) { return std::clamp<Index>(t, 0, frames - 1); };
  Series smooth(frames), delta(frames);
  for (Index t = 0; t < frames; ++t)
    smooth[t] = (double{contour[inside(t - 1)]} + contour[t] + contour[inside(t + 1)]) / 3;
  for (Index t = 0; t < frames; ++t) {
    delta[t] =
        (smooth[inside(t + 1)] - smooth[inside(t - 1)] + 2 * (smooth[inside(t + 2)] - smooth[inside(t - 2)])) / 10;
  }
  Describer level(smooth, step, out), slope(delta, step, out);
  level.common();
  level.regression();
  slope.common();
  slope.positive_mean();
}

}  // namespace sonoflow::kernels
