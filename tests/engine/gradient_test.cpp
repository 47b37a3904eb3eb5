// The backward pass over a whole graph, and what the optimiser does with it.
#include <numeric>

#include "engine/runtime/pass.hpp"
#include "engine/runtime/reader.hpp"
#include "engine/training/optimizer.hpp"
#include "engine/training/plan.hpp"
#include "engine/training/schedule.hpp"
#include "tests/nodes/node_under_test.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

// Smooth, so that differences in float are accurate; with fan-out, a second port and an unused one.
const std::string branching = R"([nodes]
audio = { type = "read_audio" }
stft = { type = "stft", input = "audio" }
mel = { type = "filterbank", input = "stft", bands = 4, weights = "scratch" }
log = { type = "log", input = "mel" }
norm = { type = "batch_norm", input = "log" }
flat = { type = "flatten", input = "norm" }
signs = { type = "test_both_signs", input = "flat" }
hidden = { type = "dense", input = "signs:negative", units = 3 }
drop = { type = "dropout", input = "hidden" }
temporal = { type = "dct_temporal", input = "drop", chunk = 4 }
joined = { type = "concat", input = ["flat", "temporal", "hidden", "hidden"] }
logits = { type = "dense", input = "joined", units = "classes" }
loss = { type = "cross_entropy", input = "logits" }
)";

struct Fixture {
  Graph graph;
  Spec audio = audio_spec({1000, 0, 110, 110});
  NodeSet all = NodeSet(graph.size(), true);
  Network network{graph, audio, 2, all};
  NetworkWeights weights = network.initial_weights(3);

  explicit Fixture(const std::vector<std::string>& assignments = {})
      : graph(Workspace().graph(branching, assignments)) {}
};

TEST_CASE("a graph's gradients match central differences, also through a frozen node") {
  const Fixture fixture;
  const Network& network = fixture.network;
  const Slot loss{network.size() - 1};
  NodeSet frozen(network.size()), learning(network.size());
  frozen[fixture.graph.find("hidden", "").node] = true;
  for (int node = 0; node < network.size(); ++node) learning[node] = network[node].learns() && !frozen[node];
  ExecutionPlan execution(network, {loss}, fixture.all);
  execution.train(learning, frozen);

  constexpr Index clips = 20;
  const Batch samples(fixture.audio, 0, clips), targets({{{"class", 2}}}, 0, clips);
  Random random(1);
  random.fill(samples.all().data, samples.size(), 1);
  for (Index i = 0; i < targets.size(); ++i) targets.all()[i] = i % 4 % 3 == 0 ? 1 : 0;
  const Optimizer optimizer(network, fixture.weights, learning, fixture.graph.stages[0]);
  const auto mean_loss = [&](bool backward) {
    const BoundWeights unbound(fixture.weights);
    Pass pass(execution, unbound, {targets}, 9);
    pass.supply({}, samples);
    pass.forward();
    for (int node = network.size() - 1; backward && node >= 0; --node) pass.backward(node, optimizer.gradients());
    const Doubles losses = to_doubles(pass.value(loss));
    return std::accumulate(losses.begin(), losses.end(), 0.0) / clips;
  };
  mean_loss(true);

  int checked = 0;
  for (int node = 0; node < network.size(); ++node) {
    for (std::size_t w = 0; w < optimizer.gradients()[node].size(); ++w) {
      if (!optimizer.gradients()[node][w]) continue;
      INFO(fixture.graph.nodes[node].name, " ", w);
      const Doubles gradient = to_doubles(optimizer.gradients()[node][w].get(), network[node].weights[w].size);
      const Index at = std::ranges::max_element(gradient, {}, [](double x) { return std::abs(x); }) - gradient.begin();
      float& weight = fixture.weights[node][w][at];
      const float original = std::exchange(weight, weight + 0.01F);
      const double above = mean_loss(false);
      weight = original - 0.01F;
      const double slope = (above - mean_loss(false)) / 0.02;
      weight = original;
      CHECK(gradient[at] == doctest::Approx(slope).epsilon(0.01).scale(1e-3));
      ++checked;
    }
  }
  CHECK(checked == 6);
}

/// For each node that learns in the last stage: the slope of the loss along that node's gradient.
void check_graph_gradients(const std::string& name, const std::vector<std::string>& settings) {
  constexpr Index clips = 10, classes = 5;
  const Graph graph(load_document(name, settings), registry());
  const Index length = name == "wavelet-dcnn" ? 8000 : 1600;
  const Spec audio = audio_spec({8000, 0, length, length});
  const Network network(graph, audio, classes, NodeSet(graph.size(), true));
  const NetworkWeights weights = network.initial_weights(3);
  for (int node = 0; node < network.size(); ++node) {
    if (network[node].is_fitted()) std::fill_n(weights[node][1].get(), network[node].weights[1].size, 0.3F);
  }
  const TrainingPlan plan(network);
  const BranchStage& stage = plan.branches[0].stages.back();
  ExecutionPlan execution(*stage.training.network, stage.training.outputs, NodeSet(graph.size(), true));
  execution.train(stage.training.learns, NodeSet(graph.size()));

  const Batch samples(audio, 0, clips), targets({{{"class", classes}}}, 0, clips);
  for (Index i = 0; i < targets.size(); ++i) targets.all()[i] = i / classes % classes == i % classes ? 1 : 0;
  for (Index i = 0; i < clips; ++i)
    std::ranges::copy(synthetic::make_scene(i % classes, {8000, 1, double(length) / 8000}, i), samples.view(i, 1).data);
  const Optimizer optimizer(network, weights, execution.learns, *stage.settings);
  const auto mean_loss = [&](const NetworkWeights& tried, bool backward) {
    const BoundWeights unbound(tried);
    Pass pass(execution, unbound, {targets}, 9);
    pass.supply({}, samples);
    pass.forward();
    for (int node = network.size() - 1; backward && node >= 0; --node) pass.backward(node, optimizer.gradients());
    const Doubles losses = to_doubles(pass.value(execution.outputs[0]));
    return std::accumulate(losses.begin(), losses.end(), 0.0) / clips;
  };
  mean_loss(weights, true);

  for (int node = 0; node < network.size(); ++node) {
    if (!execution.learns[node]) continue;
    INFO(graph.nodes[node].name);
    const std::vector<WeightInfo>& infos = network[node].weights;
    const auto largest = std::ranges::max_element(infos, {}, &WeightInfo::size) - infos.begin();
    const Index size = infos[largest].size;
    const float* gradient = optimizer.gradients()[node][largest].get();
    const double square = std::inner_product(gradient, gradient + size, gradient, 0.0);
    // Pooling switches between near neighbours within any step that floats can resolve, so a block
    // gets a smaller step and some slack. The harness checks its gradient in double precision.
    const bool pools = graph.nodes[node].type->name == std::string("conv_block");
    const double change = pools ? 2e-4 * std::sqrt(square) : std::min(1e-4, 2e-3 * std::sqrt(square));
    const auto moved = [&](double sign) {
      const NetworkWeights tried = network.copy_weights(weights, execution.learns);
      for (Index i = 0; i < size; ++i) tried[node][largest][i] += float(sign * change / square * gradient[i]);
      return mean_loss(tried, false);
    };
    CHECK((moved(1) - moved(-1)) / 2 / change ==
          doctest::Approx(1).epsilon(0.025 + (pools ? 0.015 / std::sqrt(square) : 0)));
  }
}

TEST_CASE("every variant of the DCNNs, and the baseline, has the right gradients") {
  for (const std::string name : {"mel-dcnn", "wavelet-dcnn"}) {
    for (const std::string filters : {"original", "tuned", "scratch"}) {
      for (const std::string temporal : {"none", "mean", "transformer", "dct_no_variance", "dct"}) {
        INFO(name, " ", filters, " ", temporal);
        check_graph_gradients(name, {"filters=" + filters, "temporal=" + temporal});
      }
    }
  }
  check_graph_gradients("dcase2017-baseline", {"mel.weights=tuned"});
}

TEST_CASE("Adam, RMSProp and clipping follow their formulas") {
  for (const std::string name : {"adam", "adamw", "rmsprop"}) {
    const Fixture fixture({"train.optimizer=" + name, "train.clip_norm=5"});
    const int node = fixture.graph.find("hidden", "").node;
    Optimizer optimizer(fixture.network, fixture.weights, fixture.all, fixture.graph.stages[0]);
    float *gradient = optimizer.gradients()[node][0].get(), *bias_gradient = optimizer.gradients()[node][1].get();
    double weight = fixture.weights[node][0][2], mean = 0, square = name != "rmsprop" ? 0 : 1;
    for (int step = 1; step <= 6; ++step) {
      CHECK(gradient[2] == 0);
      gradient[2] = float(step * step - 5);
      bias_gradient[0] = 2;
      const double g = gradient[2] * std::min(1.0, 5 / std::hypot(gradient[2], 2.0));
      REQUIRE(optimizer.step(0.1));
      if (name == "adamw") weight *= 1 - 0.1 * 0.01;
      mean = 0.9 * mean + 0.1 * g;
      square = name != "rmsprop" ? 0.999 * square + 0.001 * g * g : 0.9 * square + 0.1 * g * g;
      weight -= name != "rmsprop"
                    ? 0.1 * mean / (1 - std::pow(0.9, step)) / (std::sqrt(square / (1 - std::pow(0.999, step))) + 1e-8)
                    : 0.1 * g / std::sqrt(square + 1e-10);
      CHECK(fixture.weights[node][0][2] == doctest::Approx(weight));
    }
    gradient[0] = INFINITY;
    CHECK(!optimizer.step(0.1));
    CHECK(fixture.weights[node][0][2] == doctest::Approx(weight));
  }
}

TEST_CASE("the cosine schedule falls to zero; the plateau one halves, then stops") {
  Stage stage;
  stage.learning_rate = 8;
  CHECK(Schedule(stage).rate(0) == 8);
  CHECK(Schedule(stage).rate(1.0 / 3) == doctest::Approx(6));
  CHECK(Schedule(stage).rate(1) == doctest::Approx(0));

  stage.warmup = 0.25;
  CHECK((Schedule(stage).rate(0.125) == 4 && Schedule(stage).rate(0.25) == 8));
  CHECK(Schedule(stage).rate(0.5) == doctest::Approx(6));

  stage.schedule = "plateau";
  Schedule plateau(stage);
  Doubles rates;
  for (const double loss : {5, 6, 6, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4}) {
    CHECK(!plateau.has_stalled());
    plateau.record(loss);
    rates.push_back(plateau.rate(0.5));
  }
  CHECK(plateau.has_stalled());
  CHECK(rates == Doubles{8, 8, 8, 8, 8, 8, 4, 4, 4, 2, 2, 2, 1, 1});
}

}  // namespace
}  // namespace sonoflow::testing
