// The nodes of compact-cnn: 2-D blocks, pooling, augmentation and the sigmoid.
#include <algorithm>
#include <cmath>
#include <set>

#include "tests/nodes/node_under_test.hpp"

namespace sonoflow::testing {
namespace {

struct Block2d {
  Index rows, columns, inputs, outputs, stride, pool;
  bool channels_last;

  Doubles convolved(const Doubles& x, const Doubles& kernel) const {
    Doubles y;
    for (Index row = 0; row < rows; row += stride) {
      for (Index column = 0; column < columns; column += stride) {
        Doubles sums(outputs);
        for (Index tap = 0; tap < 9 * inputs; ++tap) {
          const Index c = tap / 9, r = row + tap / 3 % 3 - 1, k = column + tap % 3 - 1;
          if (r < 0 || r >= rows || k < 0 || k >= columns) continue;
          const double value = x[channels_last ? (r * columns + k) * inputs + c : (c * columns + k) * rows + r];
          for (Index out = 0; out < outputs; ++out) sums[out] += value * kernel[tap * outputs + out];
        }
        y.insert(y.end(), sums.begin(), sums.end());
      }
    }
    return y;
  }

  Doubles operator()(const Given& given) const {
    const Doubles all =
        by_rows(given.x(), rows * columns * inputs, [&](const Doubles& x) { return convolved(x, given.weights[4]); });
    const Index height = ceil_div(rows, stride), width = ceil_div(columns, stride), across = ceil_div(width, pool);
    return by_rows(normalized(all, given, outputs, 1, true), height * width * outputs, [&](const Doubles& x) {
      Doubles y(ceil_div(height, pool) * across * outputs);
      for (Index i = 0; i < std::ssize(x); ++i) {
        double& best = y[(i / outputs / width / pool * across + i / outputs % width / pool) * outputs + i % outputs];
        best = std::max(best, x[i]);
      }
      return y;
    });
  }
};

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
  const Spec segments{{{"segment", 2}, {"frequency", 6}, {"time", 5, 0.02}}},
      scores{{{"time", 3, 0.02}, {"class", case_classes}}, "logit"};
  const auto same = pointwise([](double x) { return x; });
  const std::string shape = message(bands());
  return {
      {"conv_block_2d",
       "channels = 16, stride = 2, pool = 1",
       {bands()},
       "[time 11, frequency 8, channel 16]",
       Block2d{21, 16, 2, 16, 2, 1, false}},
      {"conv_block_2d",
       "channels = 32, pool = 3",
       {segments},
       "[segment 2, time 2, frequency 2, channel 32]",
       Block2d{5, 6, 1, 32, 1, 3, false}},
      {"conv_block_2d",
       "channels = 48",
       {image(13, 9, 16)},
       "[time 7, frequency 5, channel 48]",
       Block2d{13, 9, 16, 48, 1, 2, true},
       false,
       3e-5},
      {"conv_block_2d",  // 64 channels take the wide product
       "channels = 64",
       {image(6, 3, 16)},
       "[time 3, frequency 2, channel 64]",
       Block2d{6, 3, 16, 64, 1, 2, true},
       false,
       3e-5},
      {"conv_block_2d",  // Winograd's tiles, with a pooling that they cannot take over
       "channels = 16, pool = 3",
       {image(5, 4, 16)},
       "[time 2, frequency 2, channel 16]",
       Block2d{5, 4, 16, 16, 1, 3, true},
       false,
       3e-5},
      {"conv_block_2d",
       "channels = 16, pool = 1",
       {image(2, 3, 32)},
       "[time 2, frequency 3, channel 16]",
       Block2d{2, 3, 32, 16, 1, 1, true},
       false,
       3e-5},
      {"conv_block_2d",
       "channels = 16, stride = 3",
       {image(7, 4, 16)},
       "[time 2, frequency 1, channel 16]",
       Block2d{7, 4, 16, 16, 3, 2, true}},
      {"global_pool", "", {image(5, 3, 19)}, "[feature 19]", global_pool(5, 3, 19)},
      {"sigmoid", "", {scores}, "[time 3, class 5]", pointwise(logistic)},
      {"binary_cross_entropy", "", {scores}, "[]", binary_loss},
      {"binary_cross_entropy", "target = 'frame'", {scores}, "[]", binary_loss},
      {"random_crop", "", {bands()}, shape, same, false, 1e-5, true},
      {"random_gain", "", {bands("power")}, shape, same, false, 1e-5, true},
      {"spec_augment", "", {bands()}, shape, same, false, 1e-5, true},
      {"mixup", "", {bands()}, shape, same, false, 1e-5, true},
  };
}

}  // namespace sonoflow::testing
