// The nodes of compact-cnn: pooling, augmentation and the sigmoid.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "tests/nodes/node_under_test.hpp"

namespace sonoflow::testing {
namespace {

auto global_pool(Index frames, Index bands, Index channels) {
  return [=](const Given& given) {
    return by_rows(given.x(), frames * bands * channels, [&](const Doubles& x) {
      Doubles y;
      for (Index c = 0; c < channels; ++c) {
        double mean = 0, highest = -HUGE_VAL;
        for (Index t = 0; t < frames; ++t) {
          double level = 0;
          for (Index f = 0; f < bands; ++f) level += x[(t * bands + f) * channels + c] / double(bands);
          mean += level / double(frames);
          highest = std::max(highest, level);
        }
        y.push_back(mean + highest);
      }
      return y;
    });
  };
}

double logistic(double x) { return (1 + std::tanh(x / 2)) / 2; }

Doubles binary_loss(const Given& given) {
  Doubles losses(given.clips);
  const Index size = std::ssize(given.x()) / given.clips;
  for (Index i = 0; i < std::ssize(given.x()); ++i) {
    const bool by_frame = given.targets.size() == given.x().size();
    const double p = logistic(given.x()[i]);
    const double target = given.targets[by_frame ? i : i / size * case_classes + i % case_classes];
    losses[i / size] -= (target * std::log(p) + (1 - target) * std::log(1 - p)) * double(case_classes) / double(size);
  }
  return losses;
}

Spec image(Index frames, Index bands, Index channels) {
  return {{{"time", frames, 0.02}, {"frequency", bands}, {"channel", channels}}};
}
Spec bands(const char* quantity = "") { return {{{"channel", 2}, {"frequency", 16}, {"time", 21, 0.1}}, quantity}; }

/// Inputs that count up from 1, through the node as training prepares it.
NodeCall augmented(const NodeUnderTest& tested) {
  for (Index i = 0; i < tested.inputs[0].size(); ++i) tested.inputs[0].all()[i] = float(i + 1);
  return tested.forward(true).call;
}

TEST_CASE("random_crop gives a stretch that starts anywhere, and wraps only if asked") {
  for (const bool shift : {false, true}) {
    const Spec spec{{{"frequency", 2}, {"time", 10, 0.1}}};
    const GraphNode node = make_node("random_crop", fmt::format("length = 0.4, shift = {}", shift));
    NodeInstance instance(*node.type, node.settings);
    const PreparedNode prepared = instance.prepare({spec}, 2, true);
    REQUIRE(message(prepared.outputs[0]) == "[frequency 2, time 4]");
    NodeCall call{&instance, &prepared, {Batch(spec, 0, 200)}};
    call.training = true;
    call.random_key = 1;
    for (Index i = 0; i < call.inputs[0].size(); ++i) call.inputs[0].all()[i] = float(i % 20);
    call.forward(0);
    const Batch back = call.inputs[0].similar();
    call.backward(call.outputs, {back}, {});
    std::set<Index> starts;
    bool right = true;
    for (Index clip = 0; clip < 200; ++clip) {
      const Tensor out = call.outputs[0].view(clip, 1), gradient = back.view(clip, 1);
      const auto start = *starts.insert(Index(out[0])).first;
      for (Index i = 0; i < 8; ++i) right = right && Index(out[i]) == i / 4 * 10 + (start + i % 4) % 10;
      for (Index i = 0; i < 20; ++i) right = right && Index(gradient[i]) == ((i + 10 - start) % 10 < 4 ? i : 0);
    }
    CHECK(right);
    CHECK(starts.size() == (shift ? 10 : 7));
  }
}

TEST_CASE("random_gain spans its range in decibels, whatever the quantity") {
  for (const auto& [quantity, per_decade] :
       std::map<std::string, double>{{"power", 10}, {"magnitude", 20}, {"decibels", 0}}) {
    const NodeUnderTest tested(trial("random_gain", "range = 6", {{{{"feature", 1}}, quantity}}), 300);
    const Doubles y = to_doubles(augmented(tested).outputs);
    Doubles gains;
    for (const double value : y) {
      const auto x = double(gains.size() + 1);
      gains.push_back(per_decade > 0 ? per_decade * std::log10(value / x) : value - x);
    }
    CHECK(std::ranges::min(gains) == doctest::Approx(-6).epsilon(0.02));
    CHECK(std::ranges::max(gains) == doctest::Approx(6).epsilon(0.02));
  }
}

TEST_CASE("random_crop plays at an even speed within its range, and stays inside the clip unless it may wrap") {
  constexpr Index clips = 200, steps = 100, kept = 40;
  const Spec spec{{{"time", steps, 0.1}}};
  const GraphNode node = make_node("random_crop", "length = 4, speed = 2, shift = false");
  NodeInstance instance(*node.type, node.settings);
  const PreparedNode prepared = instance.prepare({spec}, 2, true);
  NodeCall call{&instance, &prepared, {Batch(spec, 0, clips)}};
  call.training = true;
  for (Index i = 0; i < call.inputs[0].size(); ++i) call.inputs[0].all()[i] = float(i % steps);
  call.forward(0);
  Doubles speeds;
  double worst = 0;
  for (Index clip = 0; clip < clips; ++clip) {
    const Tensor out = call.outputs[0].view(clip, 1);
    speeds.push_back((out[kept - 1] - out[0]) / double(kept - 1));
    for (Index i = 0; i < kept; ++i) worst = std::max(worst, std::abs(out[i] - out[0] - speeds.back() * double(i)));
  }
  CHECK(worst <= 1);
  CHECK(std::ranges::min(speeds) == doctest::Approx(0.5).epsilon(0.03));
  CHECK(std::ranges::max(speeds) == doctest::Approx(2).epsilon(0.03));
}

TEST_CASE("random_shift moves all bands alike, by each distance in its range") {
  constexpr Index clips = 100, size = 8;
  const NodeUnderTest tested(trial("random_shift", "bands = 2", {{{{"frequency", size}}}}), clips);
  const Doubles y = to_doubles(augmented(tested).outputs);
  std::set<Index> shifts;
  bool right = true;
  for (Index clip = 0; clip < clips; ++clip) {
    const auto source_of = [&](Index band) { return Index(y[clip * size + band]) - clip * size - 1; };
    const Index shift = *shifts.insert(size / 2 - source_of(size / 2)).first;
    for (Index band = 0; band < size; ++band)
      right = right && source_of(band) == std::clamp<Index>(band - shift, 0, size - 1);
  }
  CHECK(right);
  CHECK(shifts == std::set<Index>{-2, -1, 0, 1, 2});
}

TEST_CASE("random_gain's equalizer is a smooth curve within its range, with a mean of 0 dB") {
  constexpr Index size = 32;
  const NodeUnderTest tested(trial("random_gain", "range = 0, equalizer = 6", {{{{"frequency", size}}, "decibels"}}),
                             100);
  Doubles gains = to_doubles(augmented(tested).outputs);
  for (std::size_t i = 0; i < gains.size(); ++i) gains[i] -= double(i + 1);
  const Doubles means = by_rows(gains, size, [](const Doubles& curve) {
    for (Index band = 1; band < size; ++band) REQUIRE(std::abs(curve[band] - curve[band - 1]) < 1.2);
    return Doubles{std::accumulate(curve.begin(), curve.end(), 0.0) / size};
  });
  CHECK(check::largest(means) < 1e-3);
  CHECK(check::largest(gains) > 4.5);
  CHECK(check::largest(gains) <= 6);
}

TEST_CASE("spec_augment zeroes about the expected share, and leaves the rest") {
  const NodeUnderTest tested(
      trial("spec_augment", "masks = 1, bands = 0.5, frames = 0.2", {{{{"frequency", 20}, {"time", 50}}}}), 400);
  const Doubles y = to_doubles(augmented(tested).outputs);
  double kept = 0;
  for (std::size_t i = 0; i < y.size(); ++i) kept += y[i] == double(i + 1) ? 1 : 0;
  CHECK(kept + double(std::ranges::count(y, 0)) == double(y.size()));
  CHECK(kept / double(y.size()) == doctest::Approx(0.75 * 0.9).epsilon(0.015));
}

TEST_CASE("mixup blends labels as it blends clips, by shares from its beta distribution") {
  const NodeUnderTest tested(trial("mixup", "alpha = 1", {{{{"feature", 1}}}}), 400);
  const NodeCall call = augmented(tested);
  double mean = 0, worst = 0;
  for (Index clip = 0; clip < 399; ++clip) {
    const double other = call.outputs[0].all()[clip] - double(clip + 1);
    const double expected = std::lerp(tested.targets.view(clip, 1)[2], tested.targets.view(clip + 1, 1)[2], other);
    worst = std::max(worst, std::abs(call.output_targets.view(clip, 1)[2] - expected));
    mean += other / 399;
  }
  CHECK(worst < 1e-4);
  CHECK(mean == doctest::Approx(0.25).epsilon(0.02));  // the smaller share of an even one
}

}  // namespace

std::vector<Case> compact_cases() {
  const Spec scores{{{"time", 3, 0.02}, {"class", case_classes}}, "logit"};
  const auto same = pointwise([](double x) { return x; });
  const std::string shape = message(bands());
  return {
      {"global_pool", "", {image(5, 3, 19)}, "[feature 19]", global_pool(5, 3, 19)},
      {"sigmoid", "", {scores}, "[time 3, class 5]", pointwise(logistic)},
      {"binary_cross_entropy", "", {scores}, "[]", binary_loss},
      {"binary_cross_entropy", "target = 'frame'", {scores}, "[]", binary_loss},
      {"random_crop", "", {bands()}, shape, same, false, 1e-5, true},
      {"random_crop", "speed = 2", {bands()}, shape, same, false, 1e-5, true},
      {"random_shift", "", {bands()}, shape, same, false, 1e-5, true},
      {"random_gain", "equalizer = 9", {bands("power")}, shape, same, false, 1e-5, true},
      {"random_gain", "", {bands("power")}, shape, same, false, 1e-5, true},
      {"spec_augment", "", {bands()}, shape, same, false, 1e-5, true},
      {"mixup", "", {bands()}, shape, same, false, 1e-5, true},
  };
}

}  // namespace sonoflow::testing
