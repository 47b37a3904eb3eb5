// Times one part of a graph on random input, for a file of 10 s in stereo at 44.1 kHz, through the
// engine's own runtime. Prints the median seconds of a training step, or of one node's call.
#include <algorithm>
#include <chrono>
#include <sonoflow/random.hpp>

#include "engine/runtime/flow.hpp"
#include "engine/runtime/reader.hpp"
#include "engine/training/optimizer.hpp"
#include "engine/training/plan.hpp"

namespace sonoflow {
namespace {

constexpr Index classes = 15;

Batch random_batch(const Spec& spec, Index clips) {
  Batch batch(spec, 0, clips);
  Random(1).fill(batch.all().data, batch.size(), 1);
  return batch;
}

class Step final : public Job {
 public:
  Step(const Route& route, const Stage& stage, Index clips)
      : route_(&route),
        weights_(route.network->initial_weights(0)),
        optimizer_(*route.network, weights_, route.learns, stage),
        features_(random_batch(route.network->spec(route.supplied.at(0)), clips)),
        targets_({{{"class", classes}}}, 0, clips) {
    for (Index i = 0; i < targets_.size(); ++i) targets_.all()[i] = i / classes % classes == i % classes ? 1 : 0;
  }

  void run(int step) override {
    if (step == 0) {
      pass_ = std::make_unique<Pass>(*route_, weights_, targets_, ++count_);
      pass_->supply(route_->supplied[0], features_);
    } else {
      pass_->run_step(step, optimizer_.gradients());
    }
  }

  void finish(std::exception_ptr error) override { succeeded = !error && optimizer_.step(2e-4); }

  bool succeeded = false;

 private:
  const Route* route_;
  NetworkWeights weights_;
  Optimizer optimizer_;
  Batch features_, targets_;
  std::unique_ptr<Pass> pass_;
  std::uint64_t count_ = 0;
};

double median_seconds(int repeats, const std::function<void()>& work) {
  std::vector<double> seconds(repeats);
  for (double& each : seconds) {
    const auto start = std::chrono::steady_clock::now();
    work();
    each = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(seconds);
  return seconds[repeats / 2];
}

/// Of the first branch's first stage.
double time_step(const Network& network, Index clips, int repeats) {
  const TrainingPlan plan(network);
  const BranchStage& stage = plan.branches[0].stages[0];
  Step step(stage.training, *stage.settings, clips);
  Flow flow(flow_steps(network.graph(), true));
  return median_seconds(repeats, [&] {
    flow.submit(step);
    flow.wait();
    if (!step.succeeded) throw Error("a step failed");
  });
}

double time_node(Network& network, int node, Index clips, int repeats) {
  network.load();
  NodeSet computed(network.size());
  computed[node] = true;
  const Route route(network, {{node}}, computed);
  const NetworkWeights weights = network.initial_weights(0);
  const Batch input = random_batch(network.spec(route.supplied.at(0)), clips);
  return median_seconds(repeats, [&] {
    Pass pass(route, weights);
    pass.supply(route.supplied[0], input);
    pass.forward();
  });
}

void measure(const std::vector<std::string>& words) {
  const Registry registry;
  const Graph graph(load_document(words[0], {words.begin() + 5, words.end()}), registry);
  Recording file = Reader(graph.nodes[0]).plan("", assumed_media);
  file.layout.clip_length = file.clip_length();
  Network network(graph, audio_spec(file.layout), classes, NodeSet(graph.size(), true));
  const int clips = std::stoi(words[2]), repeats = std::stoi(words[3]);
  with_threads(std::stoi(words[4]), [&] {
    fmt::print("{}\n", words[1] == "train" ? time_step(network, clips, repeats)
                                           : time_node(network, graph.find(words[1], "NODE").node, clips, repeats));
  });
}

}  // namespace
}  // namespace sonoflow

int main(int argc, char** argv) try {
  if (argc < 6) sonoflow::fail("usage: time_graph GRAPH NODE|train CLIPS REPEATS THREADS [NAME=VALUE]...");
  sonoflow::limit_instruction_set();
  sonoflow::measure({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
