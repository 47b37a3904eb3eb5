#include "nodes/signal/sections.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <complex>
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

void filter_by_sections(const Sections& sections, SectionState* states, const float* in, float* out, Index count,
                        Index stride) {
  for (Index step = 0; step < count; ++step) {
    double value = in[step * stride];
    for (std::size_t i = 0; i < sections.size(); ++i) {
      const Section& section = sections[i];
      SectionState& state = states[i];
      const double filtered = section.b0 * value + state.first;
      state.first = section.b1 * value + state.second - section.a1 * filtered;
      state.second = section.b2 * value - section.a2 * filtered;
      value = filtered;
    }
    out[step * stride] = static_cast<float>(value);
  }
}

}  // namespace sonoflow::kernels
