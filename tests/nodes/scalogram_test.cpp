// The pooled wavelet transform at its real size, against the pooling of every coefficient.
#include <algorithm>
#include <numeric>

#include "tests/nodes/node_under_test.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

constexpr Index rate = 44100, columns = 224;
const Spec second{{{"time", rate, 1.0 / rate}}, "samples", rate};

Batch transform(const NodeUnderTest& cwt, const std::vector<float>& samples) {
  std::ranges::copy(samples, cwt.inputs[0].all().data);
  return cwt.forward(false).call.outputs[0];
}

std::vector<float> click(Index at) {
  std::vector<float> samples(rate);
  samples[at] = 1;
  return samples;
}

/// The largest relative L2 error of a row within 80 dB of the strongest.
double worst_row(const Tensor& pooled, const Tensor& full) {
  Doubles energies(pooled.dim(0)), errors(pooled.dim(0));
  for (Index row = 0; row < pooled.dim(0); ++row) {
    Doubles sums(columns + 1);
    for (Index t = 0; t < rate; ++t) {
      const double re = full[2 * (row * rate + t)], im = full[2 * (row * rate + t) + 1];
      const Index column = t * columns / rate, inside = std::min((column + 1) * rate - t * columns, columns);
      sums[column] += (re * re + im * im) * double(inside) / rate;
      sums[column + 1] += (re * re + im * im) * double(columns - inside) / rate;
    }
    for (Index column = 0; column < columns; ++column) {
      energies[row] += sums[column];
      errors[row] += std::pow(std::sqrt(sums[column]) - pooled[row * columns + column], 2);
    }
  }
  double worst = 0;
  for (std::size_t row = 0; row < energies.size(); ++row) {
    if (energies[row] >= 1e-8 * std::ranges::max(energies))
      worst = std::max(worst, std::sqrt(errors[row] / energies[row]));
  }
  return worst;
}

TEST_CASE("a pooled scalogram has MATLAB's scales, and is within 1 % of the full-rate one") {
  for (const auto& [wavelet, scales, top] :
       {std::tuple("bump", 121, 20041.8), {"morse", 135, 19144.9}, {"morlet", 130, 21056.2}}) {
    INFO(std::string(wavelet));
    const NodeUnderTest pooled(trial("cwt", fmt::format("wavelet = '{}'", wavelet), {second}), 1);
    const NodeUnderTest full(trial("cwt", fmt::format("wavelet = '{}', columns = 'all'", wavelet), {second}), 1);
    const Axis& rows = pooled.prepared.outputs[0].axis("frequency");
    CHECK(rows.size == scales);
    CHECK(rows.centres.back() == doctest::Approx(top));
    // Column 1 starts at sample 196.875.
    for (const std::vector<float>& samples :
         {click(196), click(203), click(rate - 1), synthetic::make_scene(0, {rate, 1, 1}, 1)}) {
      CHECK(worst_row(transform(pooled, samples).all(), transform(full, samples).all()) < 0.01);
    }
  }
}

TEST_CASE("a click weighs the same wherever it falls") {
  const NodeUnderTest cwt(trial("cwt", "wavelet = 'morse', low = 100", {second}), 1);
  const auto energies = [&](Index at) {
    return by_rows(to_doubles(transform(cwt, click(at))), columns, [](const Doubles& row) {
      return Doubles{std::inner_product(row.begin(), row.end(), row.begin(), 0.0)};
    });
  };
  const Doubles centred = energies(22148);
  for (Index at = 22040; at < 22060; ++at) {
    Doubles ratios = energies(at);
    std::ranges::transform(ratios, centred, ratios.begin(), [](double a, double b) { return std::abs(a / b - 1); });
    CHECK(std::ranges::max(ratios) < 0.002);
  }
}

}  // namespace
}  // namespace sonoflow::testing
