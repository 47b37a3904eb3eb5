#include "engine/training/trainer.hpp"

#include <deque>

namespace sonoflow {
namespace {

std::vector<const Route*> with(std::vector<const Route*> routes, const Route& route) {
  routes.push_back(&route);
  return routes;
}

}  // namespace

Trainer::Trainer(const Corpus& corpus, const std::vector<Slot>& outputs, std::uint64_t seed, Cache& cache,
                 Index memory_bytes)
    : corpus_(&corpus),
      seed_(seed),
      plan_(corpus.network),
      prediction_(corpus.network, outputs, plan_.changing),
      initial_(corpus.network.initial_weights(seed)),
      front_(corpus, with(plan_.routes(), prediction_), initial_, cache, memory_bytes) {}

void Trainer::fit(const NetworkWeights& weights, const std::vector<int>& clips) const {
  constexpr Index pieces = 64;  // a constant, so that the sums do not depend on the threads
  const Network& network = corpus_->network;
  for (const auto& [node, route] : plan_.fitting) {
    std::vector<std::vector<double>> sums(pieces, std::vector<double>(network[node].statistic_count));
    parallel_for(pieces, [&](Index piece) {
      for (Index i = piece; i < std::ssize(clips); i += pieces) {
        Pass pass = front_.begin(route, weights, {&clips[i], 1});
        pass.forward();
        pass.observe(node, sums[piece].data());
      }
    });
    for (Index piece = 1; piece < pieces; ++piece)
      std::ranges::transform(sums[0], sums[piece], sums[0].begin(), std::plus());
    network.blame(node, [&] {
      network[node].instance->call(&sono_node_type::fit, sums[0].data(), pointers_to(weights[node]).data());
    });
  }
}

std::vector<TrainingResult> Trainer::train(const std::vector<Split>& splits) const {
  std::vector<TrainingResult> results;
  std::vector<Split> inner;
  Index work = 0;
  for (const Split& split : splits) {
    inner.push_back(
        make_validation(corpus_->dataset, split.training, corpus_->graph.stages[0].validation_share(), seed_));
    const std::vector<int> clips = corpus_->clips_of(inner.back().training);
    results.push_back({corpus_->network.copy_weights(initial_, plan_.changing), {}});
    fit(results.back().weights, clips);
    for (const Branch& branch : plan_.branches) work += Learner::work(branch, std::ssize(clips));
  }

  console::Progress progress("training", work, "clips");
  Flow flow(flow_steps(corpus_->graph, true));
  TrainingContext context{*corpus_, front_, flow, progress, seed_};
  std::deque<Learner> learners;
  for (std::size_t i = 0; i < splits.size(); ++i) {
    for (const Branch& branch : plan_.branches) {
      const std::string title = (splits.size() > 1 ? "fold " + splits[i].name + ", " : "") +
                                (plan_.branches.size() > 1 ? "branch " + branch.name + ", " : "");
      learners.emplace_back(context, branch, results[i].weights, corpus_->clips_of(inner[i].training),
                            corpus_->clips_of(inner[i].held_out), title);
    }
  }
  for (Learner& learner : learners) learner.start();
  flow.wait();

  for (std::size_t i = 0; i < learners.size(); ++i) {
    std::ranges::copy(learners[i].history(), std::back_inserter(results[i / plan_.branches.size()].history));
  }
  return results;
}

std::vector<Batch> Trainer::predict(const NetworkWeights& weights, int clip) const {
  Pass pass = front_.begin(prediction_, weights, {&clip, 1});
  pass.forward();
  std::vector<Batch> values;
  for (const Slot slot : prediction_.targets) values.push_back(pass.value(slot));
  return values;
}

}  // namespace sonoflow
