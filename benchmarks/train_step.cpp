// Times the training steps of a graph's back end on random features, through the engine's own
// flow, backward pass and optimiser. Prints the median seconds of a step.
#include <algorithm>
#include <chrono>
#include <sonoflow/random.hpp>

#include "engine/runtime/flow.hpp"
#include "engine/runtime/reader.hpp"
#include "engine/training/optimizer.hpp"
#include "engine/training/plan.hpp"

namespace sonoflow {
namespace {

class Step final : public Job {
 public:
  Step(const Route& route, const Stage& stage, Index clips, Index classes)
      : route_(&route),
        weights_(route.network->initial_weights(0)),
        optimizer_(*route.network, weights_, route.learns, stage),
        features_(route.network->spec(route.supplied.at(0)), 0, clips),
        targets_({{{"class", classes}}}, 0, clips) {
    Random(1).fill(features_.all().data, features_.size(), 2);
    for (Index i = 0; i < targets_.size(); ++i) targets_.all()[i] = i / classes % classes == i % classes ? 1 : 0;
  }

  void run(int step) override {
    const int nodes = route_->network->size();
    if (step == 0) {
      pass_ = std::make_unique<Pass>(*route_, weights_, targets_, ++count_);
      pass_->supply(route_->supplied[0], features_);
    } else if (step < nodes) {
      pass_->forward(step);
    } else {
      pass_->backward(step - nodes, optimizer_.gradients());
    }
  }

  void finish(std::exception_ptr error) override { succeeded = !error && optimizer_.step(1e-3); }

  bool succeeded = false;

 private:
  const Route* route_;
  NetworkWeights weights_;
  Optimizer optimizer_;
  Batch features_, targets_;
  std::unique_ptr<Pass> pass_;
  std::uint64_t count_ = 0;
};

void measure(const std::string& name, Index clips, int steps) {
  constexpr Index classes = 15;
  const Registry registry;
  const Graph graph(load_document(name, {"audio.clip=10"}), registry);
  const Network network(graph, audio_spec(Reader(graph.nodes[0]).plan("", assumed_media).layout), classes,
                        NodeSet(graph.size(), true));
  const TrainingPlan plan(network);
  const BranchStage& stage = plan.branches[0].stages[0];
  Step step(stage.training, *stage.settings, clips, classes);
  Flow flow(flow_steps(graph, true));
  std::vector<double> seconds(steps);
  for (double& each : seconds) {
    const auto start = std::chrono::steady_clock::now();
    flow.submit(step);
    flow.wait();
    each = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (!step.succeeded) throw Error("a step failed");
  }
  std::ranges::sort(seconds);
  fmt::print("{}\n", seconds[steps / 2]);
}

}  // namespace
}  // namespace sonoflow

int main(int argc, char** argv) try {
  if (argc != 5) sonoflow::fail("usage: train_step GRAPH CLIPS STEPS THREADS");
  sonoflow::limit_instruction_set();
  sonoflow::with_threads(std::stoi(argv[4]),
                         [&] { sonoflow::measure(argv[1], std::stoi(argv[2]), std::stoi(argv[3])); });
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
