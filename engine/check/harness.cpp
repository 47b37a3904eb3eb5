#include "engine/check/harness.hpp"

#include <algorithm>
#include <future>
#include <numeric>

namespace sonoflow::check {
namespace {

bool has_gradient(const NodeUnderTest& tested) { return tested.instance.type().backward != nullptr; }

/// The output, then the gradients if the node has them.
std::vector<Doubles> results_of(const NodeUnderTest& tested, bool training, const std::vector<Batch>& direction) {
  NodeUnderTest::Run run = tested.forward(training);
  std::vector<Doubles> results{to_doubles(run.call.outputs)};
  if (has_gradient(tested)) std::ranges::copy(tested.backward(run, direction), std::back_inserter(results));
  return results;
}

constexpr double bf16_tolerance = 1e-2;

Trial in_mode(Trial trial, bool training) {
  trial.training_shapes = training;
  return trial;
}

/// One clip of each of the batches.
std::vector<Batch> clip_of(const std::vector<Batch>& batches, Index clip) {
  std::vector<Batch> clips;
  for (const Batch& batch : batches) {
    const Tensor values = batch.view(clip, 1);
    clips.emplace_back(values, make_copy(values.data, values.size()));
  }
  return clips;
}

/// Makes `alone` compute one of `together`'s clips.
void take_clip(NodeUnderTest& alone, const NodeUnderTest& together, Index clip) {
  alone.weights = together.weights;
  alone.set_inputs(clip_of(together.inputs, clip));
  alone.targets = clip_of({together.targets}, clip)[0];
}

std::string name_of(const NodeUnderTest& tested, std::size_t gradient) {
  const std::size_t inputs = tested.inputs.size();
  return gradient < inputs ? fmt::format("input {}", gradient)
                           : "the weight " + tested.prepared.weights[gradient - inputs].name;
}

/// With the shortest time axis that it accepts.
Trial shortened(const Trial& trial) {
  for (Index length = 1; length <= 4096; length *= 2) {
    Trial shorter = trial;
    for (Spec& spec : shorter.inputs) {
      if (spec.find("time") >= 0) spec.axis("time").size = std::min(spec.axis("time").size, length);
    }
    try {
      NodeInstance(*trial.node.type, trial.node.settings, trial.node.files).prepare(shorter.inputs, trial.classes);
      return shorter;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): try a longer one
    }
  }
  return trial;
}

}  // namespace

double largest(const Doubles& values) {
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [](double a, double b) { return std::isnan(b) ? b : std::max(a, std::abs(b)); });
}

bool is_close(Doubles values, const Doubles& expected, double tolerance) {
  if (values.size() != expected.size()) return false;
  std::ranges::transform(values, expected, values.begin(), std::minus());
  return largest(values) <= tolerance * largest(expected);
}

void check_outputs(const Trial& trial, bool training) {
  NodeUnderTest tested(in_mode(trial, training));
  tested.fit();
  const Given given = tested.given(training, {});
  const std::vector<Batch> outputs = tested.forward(training).call.outputs;
  if (std::isnan(largest(to_doubles(outputs)))) throw Violation("it leaves part of an output unwritten, or gives NaN");
  if (tested.given(training, {}).inputs != given.inputs) throw Violation("it changes its input");
  if (training) {
    if (NodeUnderTest(trial).prepared.weights != tested.prepared.weights)
      throw Violation("it declares other weights for training");
    return;
  }
  if (!is_close(to_doubles(tested.infer().call.outputs), to_doubles(outputs), bf16_tolerance))
    throw Violation("its result differs once its weights are bound");

  for (const std::string axis : {"time", "segment"}) {
    if (trial.inputs[0].find(axis) < 0 || trial.node.type->role == SONO_LOSS) continue;
    std::optional<NodeUnderTest> open;
    try {
      open.emplace(trial, 1, axis);
    } catch (const Error&) {
      continue;  // it may need to know the length
    }
    if (open->prepared.weights != tested.prepared.weights) continue;
    take_clip(*open, tested, 0);
    if (!is_close(to_doubles(open->infer().call.outputs), to_doubles(clip_of(outputs, 0)), bf16_tolerance))
      throw Violation(fmt::format("its result differs if the {} axis has any length; see output_length", axis));
  }
}

void check_batches(const Trial& trial) {
  NodeUnderTest alone(trial, 1);
  for (const Index clips : {2, 19}) {
    NodeUnderTest together(trial, clips);
    together.fit();
    const std::vector<Batch> outputs = together.infer().call.outputs;
    for (const Index clip : {Index{0}, clips / 2, clips - 1}) {
      take_clip(alone, together, clip);
      const Doubles own = to_doubles(alone.infer().call.outputs);
      const Doubles in_batch = to_doubles(clip_of(outputs, clip));
      if (own == in_batch) continue;
      if (!is_close(own, in_batch, bf16_tolerance))
        throw Violation("outside training, a clip's result depends on the others in its batch");
      throw Violation(fmt::format(
          "outside training, a clip's last digits differ in a batch of {}; add up in the same order for any batch",
          clips));
    }
  }
}

void check_gradients(const Trial& trial, bool training, const Differences& differences) {
  NodeUnderTest tested(in_mode(trial, training));
  NodeUnderTest probe(in_mode(trial, training));
  NodeUnderTest::Run run = tested.forward(training);
  const std::vector<Batch> directions = tested.random_like(run.call.outputs);
  const Doubles direction = to_doubles(directions);
  const std::vector<Doubles> gradients = tested.backward(run, directions);
  Given given = tested.given(training, run.call.outputs);
  const auto evaluate = [&] {
    if (differences.reference) return differences.reference(given);
    probe.assign(given);
    return to_doubles(probe.forward(training).call.outputs);
  };
  const Doubles level = evaluate();
  if (level.size() != direction.size()) throw Violation("its output has another size than the reference's");
  // The objective's slope over one step, and how far rounding to float may have moved that.
  const auto slope = [&](double& value, double step) {
    const double original = std::exchange(value, value + step);
    const Doubles output = evaluate();
    value = original;
    double change = 0, squares = 0;
    for (std::size_t i = 0; i < output.size(); ++i) {
      change += direction[i] * (output[i] - level[i]);
      squares += output[i] == level[i] ? 0 : level[i] * level[i];
    }
    return std::pair(change / step, differences.reference ? 1e-7 : (5e-7 * std::sqrt(squares) + 1e-7) / std::abs(step));
  };

  Random random(3);
  for (std::size_t which = 0; which < gradients.size(); ++which) {
    const Doubles& gradient = gradients[which];
    if (std::isnan(largest(gradient)))
      throw Violation(
          fmt::format("it leaves part of the gradient of {} unwritten, or gives NaN", name_of(tested, which)));
    Doubles& values = which < given.inputs.size() ? given.inputs[which] : given.weights[which - given.inputs.size()];
    for (int attempt = 0; attempt < 12 && !gradient.empty(); ++attempt) {
      const Index last = std::ssize(values) - 1, at = attempt < 2 ? attempt * last : random.below(last + 1);
      const double step = differences.reference ? 1e-6 : 5e-3 * std::max(std::abs(values[at]), 0.1);
      // The two slopes differ by the curvature, or where a ReLU or a maximum switches within the step.
      const auto [below, below_noise] = slope(values[at], -step);
      const auto [above, above_noise] = slope(values[at], step);
      const double nearest = std::clamp(gradient[at], std::fmin(below, above), std::fmax(below, above));
      if (std::abs(gradient[at] - nearest) <=
          differences.tolerance * largest(gradient) + std::fmax(below_noise, above_noise))
        continue;
      throw Violation(fmt::format("the gradient of {} is {:.6g} at position {}, but finite differences give {:.6g}",
                                  name_of(tested, which), gradient[at], at, (below + above) / 2));
    }
  }
  if (!tested.prepared.learns()) return;
  if (tested.backward(run, directions, {.weights = false}).front() != gradients.front() ||
      tested.backward(run, directions, {.inputs = false}).back() != gradients.back()) {
    throw Violation("a gradient changes if another is not wanted");
  }
  for (std::size_t which = given.inputs.size(); which < gradients.size(); ++which) {
    const auto sum_so_far = static_cast<float>(largest(gradients[which]) + 1);
    Doubles expected = gradients[which];
    for (double& value : expected) value += sum_so_far;
    if (!is_close(tested.backward(run, directions, {.sum_so_far = sum_so_far})[which], expected, 1e-3))
      throw Violation(fmt::format("it overwrites the gradient of {}, where it must add to it", name_of(tested, which)));
  }
}

void check_edge_inputs(const Trial& trial, bool training, bool may_refuse) {
  const Trial shortest = shortened(trial);
  for (const float value : {0.0F, 1e-42F, 1e-30F, 1e9F, -1e9F}) {
    for (const bool short_clip : {false, true}) {
      NodeUnderTest tested(in_mode(short_clip ? shortest : trial, training), short_clip ? 1 : 3);
      for (std::size_t i = 0; i < tested.inputs.size(); ++i)
        std::fill_n(tested.inputs[i].all().data, tested.inputs[i].size(),
                    is_positive(trial.inputs[i]) ? std::abs(value) : value);
      std::vector<Doubles> results;
      try {
        tested.fit();
        results = results_of(tested, training, tested.random_like(tested.forward(training).call.outputs));
      } catch (const Violation&) {
        throw;
      } catch (const Error&) {
        if (!may_refuse) throw;
      }
      for (std::size_t i = 0; i < results.size(); ++i) {
        if (std::isfinite(largest(results[i]))) continue;
        throw Violation(fmt::format("{} is not finite if every input is {}{}",
                                    i == 0 ? "the output" : "the gradient of " + name_of(tested, i - 1), value,
                                    short_clip ? ", in the shortest clip" : ""));
      }
    }
  }
}

void check_repeatability(const Trial& trial, bool training) {
  NodeUnderTest tested(in_mode(trial, training), 19);
  const std::vector<Batch> direction = tested.random_like(tested.forward(training).call.outputs);
  const auto results = [&] { return results_of(tested, training, direction); };
  std::vector<Doubles> alone;
  with_threads(1, [&] {
    alone = results();
    if (results() != alone)
      throw Violation("the same call gives other results the second time; take randomness from random_key");
  });
  with_threads(8, [&] {
    if (results() != alone) throw Violation("its results on 8 threads differ from those on 1");
  });
  std::vector<std::future<bool>> callers(4);
  for (auto& caller : callers) caller = std::async(std::launch::async, [&] { return results() == alone; });
  if (!std::ranges::all_of(callers, &std::future<bool>::get))
    throw Violation("calls at the same time disturb each other");
}

std::pair<double, double> time_calls(const Trial& trial) {
  using Clock = std::chrono::steady_clock;
  constexpr Index clips = 8;
  NodeUnderTest tested(trial, clips);
  NodeUnderTest::Run run = has_gradient(tested) ? tested.forward(true) : tested.infer();
  run.call.host = host_services();
  const std::vector<Batch> direction = tested.random_like(run.call.outputs), inputs = tested.random_like(tested.inputs);
  std::vector<Buffer> sums;
  for (const WeightInfo& weight : tested.prepared.weights)
    sums.push_back(weight.kind == SONO_STATE ? nullptr : make_zeros(weight.size));
  const auto best_of = [](const auto& work) {
    Clock::duration best = Clock::duration::max();
    for (const auto end = Clock::now() + std::chrono::milliseconds(20); Clock::now() < end;) {
      const auto start = Clock::now();
      work();
      best = std::min(best, Clock::now() - start);
    }
    return std::chrono::duration<double>(best).count() / clips;
  };
  std::pair<double, double> seconds;
  with_threads(1, [&] {
    seconds.first = best_of([&] { run.call.forward(0); });
    if (has_gradient(tested))
      seconds.second = best_of([&] { run.call.backward(direction, inputs, pointers_to(sums)); });
  });
  return seconds;
}

}  // namespace sonoflow::check
