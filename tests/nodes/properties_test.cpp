// What the harness's references cannot show: statistics, state, and laws that hold for any size.
#include <rapidcheck.h>

#include <algorithm>
#include <numeric>

#include "tests/nodes/node_under_test.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

/// The mean and unbiased variance of every `stride`th value.
std::pair<double, double> moments(const Doubles& values, std::size_t first, std::size_t stride) {
  const double count = double(values.size()) / double(stride);
  double mean = 0, variance = 0;
  for (std::size_t i = first; i < values.size(); i += stride) mean += values[i] / count;
  for (std::size_t i = first; i < values.size(); i += stride) variance += std::pow(values[i] - mean, 2) / (count - 1);
  return {mean, variance};
}

const Spec frames{{{"time", 200}, {"feature", 3}}};

TEST_CASE("a spectrum of any size holds its frame's energy") {
  CHECK(rc::check([] {
    const Index size = *rc::gen::resize(100, rc::gen::inRange<Index>(2, 3000));
    const NodeUnderTest stft(
        trial("stft",
              fmt::format("unit = 'samples', window = {0}, fft = {0}, hop = 1, taper = 'rectangle', framing = "
                          "'whole', scale = 'density'",
                          size),
              {{{{"time", size, 1}}, "samples", 1}}),
        1);
    const Doubles x = to_doubles(stft.inputs[0]), density = to_doubles(stft.forward(false).call.outputs[0]);
    const double energy = std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
    RC_ASSERT(std::abs(std::accumulate(density.begin(), density.end(), 0.0) - energy) < 1e-5 * energy);
  }));
}

TEST_CASE("a score that is not a number does not pass for a probability") {
  for (const char* type : {"softmax", "sigmoid"}) {
    const NodeUnderTest tested(trial(type, "", {{{{"class", 19}}}}), 1);
    tested.inputs[0].all()[17] = NAN;
    CHECK(std::isnan(tested.forward(false).call.outputs[0].all()[17]));
  }
}

TEST_CASE("conv_block_2d notices that its weights have changed between two calls") {
  const auto block = trial("conv_block_2d", "", {{{{"time", 9}, {"frequency", 5}, {"channel", 16}}}});
  const NodeUnderTest used(block, 1), fresh(block, 1);
  const Doubles before = to_doubles(used.forward(false).call.outputs[0]);
  for (const NodeUnderTest* each : {&used, &fresh}) std::fill_n(&each->weights.back()[4000], 608, 0.5F);
  const Doubles after = to_doubles(used.forward(false).call.outputs[0]);
  CHECK((after != before && after == to_doubles(fresh.forward(false).call.outputs[0])));
}

TEST_CASE("dense's weight gradient over thousands of rows is their sum") {
  constexpr Index rows = 4501, inputs = 37, outputs = 3;
  NodeUnderTest dense(trial("dense", "units = 3", {{{{"time", rows}, {"feature", inputs}}}}), 1);
  NodeUnderTest::Run run = dense.forward(true);
  const std::vector<Batch> slopes = dense.random_like(run.call.outputs);
  const Doubles x = to_doubles(dense.inputs[0]), y = to_doubles(slopes[0]), gradient = dense.backward(run, slopes)[1];
  for (Index i = 0; i < inputs * outputs; ++i) {
    double sum = 0;
    for (Index row = 0; row < rows; ++row) sum += x[row * inputs + i / outputs] * y[row * outputs + i % outputs];
    CHECK(std::abs(gradient.at(i) - sum) < 1e-3);
  }
}

TEST_CASE("the wavelet bank at 44.1 kHz is Chen's") {
  const NodeUnderTest bank(trial("filterbank", "filters = 'wavelet', weights = 'tuned'",
                                 {{{{"time", 1}, {"frequency", 16385, 44100.0 / 32768}}, "power", 44100}}));
  const Doubles& centres = bank.prepared.outputs[0].axis("frequency").centres;
  REQUIRE(centres.size() == 92);
  CHECK(bank.prepared.weights[0].size == 74366);
  CHECK(centres[0] == doctest::Approx(3.724).epsilon(1e-3));
  CHECK(centres[12] == doctest::Approx(48.376).epsilon(1e-4));
  CHECK(centres[91] == doctest::Approx(21232.77));

  bank.instance.call(&sono_node_type::constrain, pointers_to(bank.weights).data());
  CHECK(std::ranges::min(to_doubles(bank.weights[0].get(), 74366)) == 0);
}

TEST_CASE("dropout zeroes its share, and neighbours and clips independently") {
  const NodeUnderTest dropout(trial("dropout", "rate = 0.3", {{{{"feature", 50000}}}}), 2);
  const Doubles y = to_doubles(dropout.forward(true).call.outputs[0]);
  for (const std::size_t lag : {0, 1, 16, 64, 50000}) {
    double both = 0;
    for (std::size_t i = 0; i < 50000; ++i) both += y[i] == 0 && y[i + lag] == 0 ? 1.0 / 50000 : 0;
    CHECK(std::abs(both - (lag == 0 ? 0.3 : 0.09)) < 0.007);
  }
}

TEST_CASE("the fused nodes drop their share too") {
  for (const std::string type : {"batch_norm", "conv_block"}) {
    const NodeUnderTest node(trial(type, "dropout = 0.4", {{{{"channel", 2}, {"frequency", 40}, {"time", 100}}}}));
    std::fill_n(node.weights[1].get(), node.prepared.weights[1].size, 50.0F);  // so that ReLU zeroes nothing
    const Doubles y = to_doubles(node.forward(true).call.outputs[0]);
    CHECK(std::abs(double(std::ranges::count(y, 0)) / double(y.size()) - 0.4) < 0.015);
  }
}

TEST_CASE("normalize standardises what it was fitted on, however far from zero") {
  NodeUnderTest normalize(trial("normalize", "", {frames}));
  for (Index i = 0; i < normalize.inputs[0].size(); ++i) normalize.inputs[0].all()[i] += 1000;
  normalize.fit();
  const auto [mean, variance] = moments(to_doubles(normalize.forward(false).call.outputs[0]), 1, 3);
  CHECK(std::abs(mean) < 1e-4);
  CHECK(variance == doctest::Approx(1));
}

TEST_CASE("batch norm's statistics move by a tenth in training, and to an even mean in calibration") {
  for (const auto& [batch, share] : {std::pair(0, 0.1), {1, 1.0}, {4, 0.25}}) {
    const NodeUnderTest norm(trial("batch_norm", "", {frames}));
    const auto [mean, variance] = moments(to_doubles(norm.inputs[0]), 2, 3);
    const NodeUnderTest::Run run = norm.forward(batch == 0, batch);
    CHECK(run.weights[2][2] == doctest::Approx((1 - share) * norm.weights[2][2] + share * mean));
    CHECK(run.weights[3][2] == doctest::Approx((1 - share) * norm.weights[3][2] + share * variance));
    CHECK(norm.forward(false).weights[2][2] == norm.weights[2][2]);
  }
}

}  // namespace
}  // namespace sonoflow::testing
