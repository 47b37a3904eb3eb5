// Targets on their way through a graph. The clips here hold their own targets as values, so whatever a node does to
// the one, it must do to the other.
#include <numeric>

#include "engine/runtime/flow.hpp"
#include "engine/runtime/pass.hpp"
#include "engine/support/text.hpp"
#include "engine/training/optimizer.hpp"
#include "tests/nodes/node_under_test.hpp"

namespace sonoflow::testing {
namespace {

constexpr Index clips = 12, classes = 3;

/// One training step of a graph whose reader's output is supplied.
class Step final : public Job {
 public:
  Step(const std::string& nodes, const Spec& input)
      : graph_(Workspace().graph("[nodes]\naudio = { type = 'read_audio' }\n" + nodes)),
        all_(graph_.size(), true),
        network_(Network(graph_, input, classes, all_).for_training(NodeSet(graph_.size()))),
        execution_(network_, every_output(), all_),
        weights_(network_.initial_weights(0)) {
    execution_.train(NodeSet(graph_.size()), NodeSet(graph_.size()));
  }

  /// Branches run side by side, as in training.
  void take(const Batch& values, const Targets& targets) {
    pass_ = std::make_unique<Pass>(execution_, weights_, targets, 5);
    pass_->supply({}, values);
    Flow flow(flow_steps(graph_, false));
    flow.submit(*this);
    flow.wait();
    if (error_) std::rethrow_exception(error_);
  }

  void run(int step) override { pass_->forward(step); }
  void finish(std::exception_ptr error) override { error_ = error; }
  Doubles value(const char* node) const { return to_doubles(pass_->value({graph_.find(node, "").node})); }

 private:
  std::vector<Slot> every_output() const {
    std::vector<Slot> slots;
    for (int node = 1; node < graph_.size(); ++node) slots.push_back({node});
    return slots;
  }

  Graph graph_;
  NodeSet all_;
  Network network_;
  ExecutionPlan execution_;
  BoundWeights weights_;
  std::unique_ptr<Pass> pass_;
  std::exception_ptr error_;
};

/// For each clip of [frame][class]: the binary cross-entropy of its values against `target_at(position)`.
Doubles binary_losses(const Doubles& x, const std::function<double(Index)>& target_at) {
  const Index size = std::ssize(x) / clips;
  Doubles losses(clips);
  for (Index i = 0; i < std::ssize(x); ++i)
    losses[i / size] += (std::log1p(std::exp(x[i])) - x[i] * target_at(i)) * classes / double(size);
  return losses;
}

void check_own_targets(const Step& step, const char* scores, const char* loss) {
  const Doubles x = step.value(scores);
  CHECK_MESSAGE(check::is_close(step.value(loss), binary_losses(x, [&](Index i) { return x[i]; }), 1e-5), loss);
}

Batch shares(const Spec& spec) {
  Batch batch(spec, 0, clips);
  Random random(2);
  for (Index i = 0; i < batch.size(); ++i) batch.all()[i] = float(random.uniform());
  return batch;
}

TEST_CASE("each branch gets its own targets, through mixups in a row and side by side, and through an old plugin") {
  const Spec row{{{"class", classes}}};
  std::string nodes = R"(first = { type = "mixup", input = "audio", alpha = 2 }
second = { type = "mixup", input = "first", alpha = 2 }
beside = { type = "mixup", input = "audio", alpha = 2 }
rolled = { type = "test_roll_clips", input = "beside" }
plain = { type = "identity", input = "audio" }
)";
  const std::vector<std::string> names = words_of("first second beside rolled plain");
  for (const std::string& name : names)
    nodes += fmt::format("{0}_loss = {{ type = 'binary_cross_entropy', input = '{0}' }}\n", name);
  Step step(nodes, row);
  const Batch values = shares(row), targets = shares(row);
  with_threads(4, [&] { step.take(values, {targets}); });
  for (const std::string& name : names) check_own_targets(step, name.c_str(), (name + "_loss").c_str());
  CHECK(step.value("first") != step.value("beside"));
  CHECK(to_doubles(targets) == to_doubles(values));
}

TEST_CASE("crops and mixup carry the targets of frames, and those of the clip beside them") {
  constexpr Index frames = 20;
  const Spec input{{{"class", classes}, {"time", frames, 0.1}}};
  const Batch values = shares(input), of_clips({{{"class", classes}}}, 0, clips);
  const Batch of_frames({{input.axes[1], input.axes[0]}}, 0, clips);
  for (Index clip = 0; clip < clips; ++clip) {
    // The first class is constant in time, and gives every target of the clip.
    const Tensor own = values.view(clip, 1);
    std::fill_n(own.data, frames, own[0]);
    std::fill_n(of_clips.view(clip, 1).data, classes, own[0]);
    for (Index i = 0; i < own.size(); ++i) of_frames.view(clip, 1)[i % frames * classes + i / frames] = own[i];
  }
  const Targets targets{.clip = of_clips, .frames = [&](const Axis& /*time*/) { return Batch(of_frames); }};
  const std::string nodes = R"(crop = { type = "random_crop", input = "audio", length = 1.3 }
again = { type = "random_crop", input = "middle", length = 0.7, shift = false }
scores = { type = "transpose", input = "again" }
frame_loss = { type = "binary_cross_entropy", input = "scores", target = "frame" }
clip_loss = { type = "binary_cross_entropy", input = "scores" }
)";
  Step step(nodes + "middle = { type = 'mixup', input = 'crop', alpha = 2 }", input);
  step.take(values, targets);
  check_own_targets(step, "scores", "frame_loss");
  const Doubles x = step.value("scores");
  REQUIRE(std::ssize(x) == clips * 7 * classes);
  CHECK(check::is_close(step.value("clip_loss"), binary_losses(x, [&](Index i) { return x[i - i % classes]; }), 1e-5));

  Step old(nodes + "middle = { type = 'test_roll_clips', input = 'crop' }", input);
  CHECK_FAILS(old.take(values, targets), "node middle (test_roll_clips) changes only those of whole clips");
}

TEST_CASE("stretches of time are fitted to frames by the axis's step and origin") {
  const float no = 0, yes = 1, unknown = NAN;
  const auto fitted = [](const std::vector<TimedTargets>& stretches, FrameRule rule) {
    const Axis time{.name = "time", .size = 6, .step = 0.2, .origin = -0.1};
    const Batch frames({{time, {"class", 1}}}, 0, 1);
    fit_to_frames(stretches, rule, time, frames.all());
    return fmt::format("{:.2g}", fmt::join(to_doubles(frames), " "));
  };
  CHECK(fitted({{0, 0.9, &no}, {0.1, 0.3, &yes}, {0.61, 0.62, &yes}}, FrameRule::highest) == "0 1 0 1 0 nan");
  CHECK(fitted({{0, 1, &no}, {0.25, 0.55, &unknown}, {0.6, 0.6, &yes}}, FrameRule::highest) == "0 nan nan 1 0 0");
  CHECK(fitted({{0, 0.25, &no}, {0.25, 0.75, &yes}, {0.75, 1, &unknown}}, FrameRule::mean) == "0 0.25 1 1 nan nan");
}

TEST_CASE("an unknown target adds nothing to a loss or its gradient, and leaves the others as they are") {
  for (const std::string type : {"cross_entropy", "binary_cross_entropy", "squared_error"}) {
    INFO(type);
    const bool by_frame = type != "squared_error";
    const Spec scores{{{"time", by_frame ? 4 : 1, 0.1}, {"class", case_classes}}, by_frame ? "logit" : "number"};
    NodeUnderTest tested(trial(type, by_frame ? "target = 'frame'" : "", {scores}), 1);
    const auto results = [&] {
      NodeUnderTest::Run run = tested.forward(true);
      const Batch one = run.call.outputs[0].similar();
      one.all()[0] = 1;
      return std::pair(to_doubles(run.call.outputs)[0], tested.backward(run, {one})[0]);
    };
    auto [whole_loss, expected] = results();
    tested.targets.all()[0] = NAN;
    const auto [loss, gradient] = results();
    std::fill_n(expected.begin(), type == "cross_entropy" ? case_classes : 1, 0);
    CHECK(gradient == expected);
    CHECK(loss < whole_loss);
    tested.inputs[0].all()[0] += 3;
    CHECK(results().first == loss);
  }
}

TEST_CASE("rescale is fitted to the mean and deviation of the known numbers") {
  NodeUnderTest tested(trial("rescale", "", {{{{"class", case_classes}}}}), 4);
  for (Index clip = 0; clip < 4; ++clip) tested.targets.view(clip, 1)[0] = std::array{2e4F, 2.3e4F, NAN, 2.6e4F}[clip];
  tested.fit();
  CHECK(tested.weights[0][0] == doctest::Approx(23000));
  CHECK(tested.weights[1][0] == doctest::Approx(3000 * std::sqrt(2.0 / 3)));
}

TEST_CASE("a loss's weight multiplies its gradient, and stays in the graph's text") {
  const std::string text = R"([nodes]
audio = { type = "read_audio" }
logits = { type = "dense", input = "audio", units = "classes" }
loss = { type = "cross_entropy", input = "logits" }
)";
  const auto gradient_with = [&](const std::string& weight) {
    const Graph graph = Workspace().graph(Workspace().graph(text, {"loss.weight=" + weight}).to_toml());
    const Spec input{{{"feature", 2}}};
    const NodeSet all(graph.size(), true), learning{false, true, false};
    const Network network(graph, input, classes, all);
    ExecutionPlan execution(network, {{2}}, all);
    execution.train(learning, NodeSet(graph.size()));
    const BoundWeights weights(network.initial_weights(1));
    const Optimizer optimizer(network, weights.values(), learning, graph.stages[0]);
    Pass pass(execution, weights, {shares({{{"class", classes}}})});
    pass.supply({}, shares(input));
    pass.forward();
    for (const int node : {2, 1}) pass.backward(node, optimizer.gradients());
    return optimizer.gradients()[1][0][0];
  };
  CHECK(gradient_with("1") != 0);
  CHECK(gradient_with("0.25") == gradient_with("1") / 4);
  CHECK_FAILS(gradient_with("-1"), "weight is -1, but must be a number from 0");
  CHECK_FAILS(Workspace().graph(text, {"logits.weight=2"}), "has no key \"weight\"");
}

}  // namespace
}  // namespace sonoflow::testing
