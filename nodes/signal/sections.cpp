#include "nodes/signal/sections.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <sstream>

namespace sonoflow::kernels {
namespace {

/// squared * s^2 + linear * s + constant
struct Quadratic {
  double squared = 0, linear = 0, constant = 0;
};

/// The analogue frequency that the bilinear transform s = (z - 1) / (z + 1) takes to `edge`.
double prewarped(double edge) { return std::tan(std::numbers::pi * edge); }

Section bilinear(Quadratic top, Quadratic bottom) {
  const double a0 = bottom.squared + bottom.linear + bottom.constant;
  return {.b0 = (top.squared + top.linear + top.constant) / a0,
          .b1 = 2 * (top.constant - top.squared) / a0,
          .b2 = (top.squared - top.linear + top.constant) / a0,
          .a1 = 2 * (bottom.constant - bottom.squared) / a0,
          .a2 = (bottom.squared - bottom.linear + bottom.constant) / a0};
}

/// The same for (linear * s + constant) / (s + corner).
Section bilinear_first_order(Quadratic top, double corner) {
  const double a0 = 1 + corner;
  return {.b0 = (top.linear + top.constant) / a0, .b1 = (top.constant - top.linear) / a0, .a1 = (corner - 1) / a0};
}

/// (s - pole)(s - conj(pole))
Quadratic with_conjugate(std::complex<double> pole) {
  return {.squared = 1, .linear = -2 * pole.real(), .constant = std::norm(pole)};
}

/// One of each conjugate pair of poles of the analogue low-pass with its edge at 1. An odd order also has one at -1.
std::vector<std::complex<double>> prototype_poles(Index order) {
  std::vector<std::complex<double>> poles;
  for (Index turn = 1 + order % 2; turn < order; turn += 2)
    poles.push_back(-std::polar(1.0, std::numbers::pi * static_cast<double>(turn) / static_cast<double>(2 * order)));
  return poles;
}

/// The squared magnitude of the response, at a frequency in cycles per step.
double power_gain(const Sections& sections, double frequency) {
  const std::complex<double> delay = std::polar(1.0, -2 * std::numbers::pi * frequency);
  double gain = 1;
  for (const Section& section : sections) {
    gain *= std::norm(section.b0 + (section.b1 + section.b2 * delay) * delay);
    gain /= std::norm(1.0 + (section.a1 + section.a2 * delay) * delay);
  }
  return gain;
}

/// Gives the last section, which has only poles, the zeros that leave a gain of 1 at 0 Hz, and give the whole cascade
/// the `wanted` power gain at two other frequencies. With p = sin^2(pi f), the power gain of zeros is
/// at_zero (1 - p) + at_nyquist p + 4 p (1 - p) bend, so that is a pair of linear equations.
void fit_zeros(Sections& sections, const std::function<double(double)>& wanted) {
  constexpr double lower = 0.17, upper = 0.36;  // cycles per step; they keep the error small up to 0.42
  Section& last = sections.back();
  const double root_at_zero = 1 + last.a1 + last.a2;
  const auto share = [](double frequency) { return std::pow(std::sin(std::numbers::pi * frequency), 2); };
  // at_nyquist + 4 (1 - p) bend
  const auto rest = [&](double frequency) {
    const double of_zeros = wanted(frequency) / power_gain(sections, frequency);
    return (of_zeros - root_at_zero * root_at_zero * (1 - share(frequency))) / share(frequency);
  };
  const double bend = (rest(lower) - rest(upper)) / (4 * (share(upper) - share(lower)));
  const double root_at_nyquist = std::sqrt(rest(upper) - 4 * (1 - share(upper)) * bend);

  const double outer_sum = (root_at_zero + root_at_nyquist) / 2;
  last.b0 = (outer_sum + std::sqrt(outer_sum * outer_sum + bend)) / 2;
  last.b1 = (root_at_zero - root_at_nyquist) / 2;
  last.b2 = outer_sum - last.b0;
}

std::vector<double> parse_coefficients(std::string text) {
  constexpr std::string_view separators = ",;[]";
  std::ranges::replace_if(text, [&](char c) { return separators.find(c) != std::string_view::npos; }, ' ');
  std::vector<double> numbers;
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    double number = 0;
    const char* end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data(), end, number);
    if (error != std::errc() || stop != end || !std::isfinite(number))
      fail("sections holds \"", word, "\", which is not a finite number");
    numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

Sections butterworth_lowpass(Index order, double edge) {
  const double corner = prewarped(edge);
  Sections sections;
  if (order % 2 == 1) sections.push_back(bilinear_first_order({.constant = corner}, corner));
  for (const std::complex<double> pole : prototype_poles(order))
    sections.push_back(bilinear({.constant = corner * corner}, with_conjugate(corner * pole)));
  return sections;
}

Sections butterworth_highpass(Index order, double edge) {
  const double corner = prewarped(edge);
  Sections sections;
  if (order % 2 == 1) sections.push_back(bilinear_first_order({.linear = 1}, corner));
  for (const std::complex<double> pole : prototype_poles(order))
    sections.push_back(bilinear({.squared = 1}, with_conjugate(corner * pole)));
  return sections;
}

/// Each pole p of the prototype becomes the factor width * s / (s^2 - p * width * s + centre^2).
Sections butterworth_bandpass(Index order, double low_edge, double high_edge) {
  const double width = prewarped(high_edge) - prewarped(low_edge);
  const double centre_squared = prewarped(high_edge) * prewarped(low_edge);
  const Quadratic top{.linear = width};
  Sections sections;
  if (order % 2 == 1) sections.push_back(bilinear(top, {.squared = 1, .linear = width, .constant = centre_squared}));
  for (const std::complex<double> pole : prototype_poles(order)) {
    const std::complex<double> middle = pole * width / 2.0;
    const std::complex<double> spread = std::sqrt(middle * middle - centre_squared);
    sections.push_back(bilinear(top, with_conjugate(middle + spread)));
    sections.push_back(bilinear(top, with_conjugate(middle - spread)));
  }
  return sections;
}

/// The high-pass poles go through the bilinear transform. That would bend the low-pass by 8 dB at 16 kHz and a rate
/// of 44.1 kHz, so its poles are mapped by z = exp(s) instead, and its zeros are fitted to the standard's curve.
Sections weighting_filter(Weighting weighting, double rate) {
  // In hertz, from annex E of the standard.
  constexpr double lowest_pole = 20.598997, second_pole = 107.65265, third_pole = 737.86223, highest_pole = 12194.217;
  constexpr double reference = 1000;  // where the gain is 1
  std::vector<std::pair<double, double>> highpass_poles{{lowest_pole, lowest_pole}};
  if (weighting == Weighting::a) highpass_poles.emplace_back(second_pole, third_pole);

  Sections sections;
  const double per_hertz = std::numbers::pi / rate;
  for (const auto& [first, second] : highpass_poles) {
    const Quadratic poles{1, (first + second) * per_hertz, first * second * per_hertz * per_hertz};
    sections.push_back(bilinear({.squared = 1}, poles));
  }
  const double pole = std::exp(-2 * highest_pole * per_hertz);
  sections.push_back({.a1 = -2 * pole, .a2 = pole * pole});
  fit_zeros(sections, [&](double frequency) {
    const double hertz = frequency * rate;
    const auto slope = [](double ratio) { return 1 / (1 + ratio * ratio); };
    double gain = std::pow(slope(hertz / highest_pole), 2);
    for (const auto& [first, second] : highpass_poles) gain *= slope(first / hertz) * slope(second / hertz);
    return gain;
  });

  const double gain = std::sqrt(power_gain(sections, reference / rate));
  for (double* coefficient : {&sections[0].b0, &sections[0].b1, &sections[0].b2}) *coefficient /= gain;
  return sections;
}

Sections parse_sections(std::string text) {
  constexpr std::size_t row_size = 6, most_sections = 64;
  const std::vector<double> numbers = parse_coefficients(std::move(text));
  if (numbers.size() % row_size != 0)
    fail("sections holds ", numbers.size(), " numbers, but each section takes six: b0 b1 b2 a0 a1 a2");
  if (numbers.size() > row_size * most_sections) fail("sections holds more than ", most_sections, " sections");

  Sections sections;
  for (std::size_t start = 0; start < numbers.size(); start += row_size) {
    const double* row = &numbers[start];
    const double a0 = row[3];
    if (a0 == 0) fail("section ", sections.size() + 1, " has an a0 of 0");
    const Section section{
        .b0 = row[0] / a0, .b1 = row[1] / a0, .b2 = row[2] / a0, .a1 = row[4] / a0, .a2 = row[5] / a0};
    const bool is_stable = std::abs(section.a2) < 1 && std::abs(section.a1) < 1 + section.a2;
    if (!is_stable) fail("section ", sections.size() + 1, " is not stable: its poles must lie inside the unit circle");
    sections.push_back(section);
  }
  return sections;
}

}  // namespace sonoflow::kernels
