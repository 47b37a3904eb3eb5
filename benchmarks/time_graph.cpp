// Times one part of a graph on random input, through the engine's own runtime, for a file of 10 s in stereo at
// 44.1 kHz unless the reader's settings say otherwise. Prints the median seconds of a training step, of a node's call,
// or of all nodes from one on. For a node it adds a line with the shape of each input.

#include <ranges>
#include <sonoflow/random.hpp>

#include "benchmarks/median_seconds.hpp"
#include "engine/runtime/flow.hpp"
#include "engine/runtime/reader.hpp"
#include "engine/training/optimizer.hpp"
#include "engine/training/plan.hpp"

namespace sonoflow {
namespace {

Batch random_batch(const Spec& spec, Index clips) {
  Batch batch(spec, 0, clips);
  Random(1).fill(batch.all().data, batch.size(), 1);
  return batch;
}

Batch one_label_each(Index classes, Index clips) {
  Batch targets({{{"class", classes}}}, 0, clips);
  for (Index i = 0; i < targets.size(); ++i) targets.all()[i] = i / classes % classes == i % classes ? 1 : 0;
  return targets;
}

class Step final : public Job {
 public:
  Step(const ExecutionPlan& execution, const Stage& stage, const Batch& targets)
      : execution_(&execution),
        weights_(execution.bind(execution.network->initial_weights(0))),
        optimizer_(*execution.network, weights_.values(), execution.learns, stage),
        features_(random_batch(execution.network->spec(execution.supplied.at(0)), targets.clips())),
        targets_(targets) {}

  void run(int step) override {
    if (step == 0) {
      pass_ = std::make_unique<Pass>(*execution_, weights_, Targets{targets_}, ++count_);
      pass_->supply(execution_->supplied[0], features_);
    } else {
      pass_->run_step(step, optimizer_.gradients());
    }
  }

  void finish(std::exception_ptr error) override { succeeded = !error && optimizer_.step(2e-4); }

  bool succeeded = false;

 private:
  const ExecutionPlan* execution_;
  BoundWeights weights_;
  Optimizer optimizer_;
  Batch features_, targets_;
  std::unique_ptr<Pass> pass_;
  std::uint64_t count_ = 0;
};

/// Of the first branch's first stage.
void time_step(const Network& network, const Batch& targets, int repeats) {
  const TrainingPlan plan(network);
  const BranchStage& stage = plan.branches[0].stages[0];
  Step step(stage.training, *stage.settings, targets);
  Flow flow(flow_steps(network.graph(), true));
  fmt::print("{}\n", median_seconds(repeats, [&] {
               flow.submit(step);
               flow.wait();
               if (!step.succeeded) throw Error("a step failed");
             }));
}

/// A random node runs as in training.
void time_node(const Network& whole, int node, const Batch& targets, int repeats) {
  NodeSet computed(whole.size()), frozen(whole.size(), true);
  computed[node] = true;
  frozen[node] = !whole.graph().nodes[node].type->has(SONO_RANDOM);
  Network network = whole.for_training(frozen);
  network.load();
  ExecutionPlan execution(network, {{node}}, computed);
  execution.train(NodeSet(whole.size()), frozen);
  const BoundWeights weights = execution.bind(network.initial_weights(0));
  std::vector<Batch> inputs;
  for (const Slot slot : execution.supplied) {
    const Spec& spec = network.spec(slot);
    const Batch& input = inputs.emplace_back(random_batch(spec, targets.clips()));
    for (float& value : std::span(input.all().data, spec.quantity == "samples" ? 0 : input.size()))
      value = std::abs(value);
  }
  fmt::print("{}\n", median_seconds(repeats, [&] {
               Pass pass(execution, weights, {targets});
               for (std::size_t i = 0; i < inputs.size(); ++i) pass.supply(execution.supplied[i], inputs[i]);
               pass.forward();
             }));
  for (const Slot slot : execution.supplied) {
    fmt::print("{} {}\n", targets.clips(), fmt::join(std::views::transform(network.spec(slot).axes, &Axis::size), " "));
  }
}

/// A clip at a time, as in `run`.
void time_from_node(const Network& network, int first, Index clips, int repeats) {
  NodeSet chosen(network.size());
  chosen[first] = true;
  const ExecutionPlan execution(network, {{network.graph().find("decision", "NODE").node}},
                                network.graph().downstream(chosen));
  const BoundWeights weights = execution.bind(network.initial_weights(0));
  const Batch input = random_batch(network.spec(execution.supplied.at(0)), 1);
  const auto run_clip = [&](Index /*clip*/) {
    Pass pass(execution, weights, {});
    pass.supply(execution.supplied[0], input);
    pass.forward();
  };
  fmt::print("{}\n", median_seconds(repeats, [&] { parallel_for(clips, run_clip); }));
}

void measure(const std::vector<std::string>& words) {
  const Registry registry;
  const Graph graph(load_document(words[0], {words.begin() + 6, words.end()}), registry);
  const Recording file = Reader(graph.nodes[0]).plan("", assumed_media);
  const int classes = std::stoi(words[3]), repeats = std::stoi(words[4]);
  const Network network(graph, file.sized_spec(), classes, NodeSet(graph.size(), true));
  const Batch targets = one_label_each(classes, std::stoi(words[2]));
  with_threads(std::stoi(words[5]), [&] {
    const std::string& part = words[1];
    if (part == "train") {
      time_step(network, targets, repeats);
    } else if (part.ends_with("..")) {
      time_from_node(network, graph.find(part.substr(0, part.size() - 2), "NODE").node, targets.clips(), repeats);
    } else {
      time_node(network, graph.find(part, "NODE").node, targets, repeats);
    }
  });
}

}  // namespace
}  // namespace sonoflow

int main(int argc, char** argv) try {
  if (argc < 7)
    sonoflow::fail("usage: time_graph GRAPH NODE|NODE..|train CLIPS CLASSES REPEATS THREADS [NAME=VALUE]...");
  sonoflow::limit_instruction_set();
  sonoflow::measure({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
