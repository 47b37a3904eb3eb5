#include "engine/training/trainer.hpp"

#include <deque>

#include "engine/data/splits.hpp"
#include "engine/support/hash.hpp"
#include "engine/training/fine_tuning.hpp"

namespace sonoflow {

Trainer::Trainer(Corpus& corpus, const std::vector<Slot>& outputs, TrainingOptions options)
    : corpus_(&corpus),
      options_(std::move(options)),
      plan_(corpus.network, outputs),
      adopted_(corpus.graph.size()),
      cache_(options_.cache_folder, options_.cache_bytes) {
  corpus.network.load();
  for (Network& network : plan_.stage_networks) network.load();
  initial_ = corpus.network.initial_weights(options_.seed);
  if (options_.start == nullptr) return;
  adopted_ = adopt_weights(corpus.network, corpus.dataset.labels, *options_.start, initial_);
}

std::string Trainer::task(const Split& split) const {
  const Network& network = corpus_->network;
  std::string text = fmt::format("{} {}\n{}", options_.seed, adopted_,
                                 make_model(network, initial_, corpus_->dataset.labels).digest());
  text += network.file_digests();
  for (const Rows* rows : {&split.training, &split.held_out}) {
    for (const int row : *rows) {
      const Example& example = corpus_->dataset.examples[row];
      text += fmt::format("\n{} {} {}", corpus_->file_versions[row], example.labels,
                          example.group == example.path ? "" : example.group);
    }
    text += '\n';
  }
  return digest(text);
}

fs::path Trainer::checkpoints_of(const Split& split) const {
  return options_.checkpoint_folder / fmt::format("{:.8}.checkpoints", digest(split.title()));
}

void Trainer::remove_checkpoints(const Split& split) const {
  if (options_.checkpoint_folder.empty()) return;
  std::error_code ignored;
  fs::remove_all(checkpoints_of(split), ignored);
  fs::remove(options_.checkpoint_folder, ignored);  // if that leaves it empty
}

void Trainer::fit(const NetworkWeights& weights, const std::vector<int>& clips) const {
  constexpr Index pieces = 64;  // a constant, so that the sums do not depend on the threads
  const Network& network = corpus_->network;
  for (const auto& [node, route] : plan_.fitting) {
    if (adopted_[node]) continue;
    std::vector<std::vector<double>> sums(pieces, std::vector<double>(network[node].statistic_count));
    parallel_for(pieces, [&](Index piece) {
      for (Index i = piece; i < std::ssize(clips); i += pieces) {
        Pass pass = front_->begin(route, weights, {&clips[i], 1});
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

std::vector<TrainingResult> Trainer::train(const std::vector<Split>& splits) {
  if (!front_) front_ = std::make_unique<Front>(*corpus_, plan_.routes(), initial_, cache_, options_.memory_bytes);
  std::vector<TrainingResult> results;
  std::vector<Split> inner;
  Index work = 0;
  for (const Split& split : splits) {
    inner.push_back(
        make_validation(corpus_->dataset, split.training, corpus_->graph.stages[0].validation_share(), options_.seed));
    const std::vector<int> clips = corpus_->clips_of(inner.back().training);
    results.push_back({corpus_->network.copy_weights(initial_, plan_.changing), {}});
    fit(results.back().weights, clips);
    for (const Branch& branch : plan_.branches) work += Learner::work(branch, std::ssize(clips));
  }

  console::Progress progress("training", work, "clips");
  Flow flow(flow_steps(corpus_->graph, true));
  TrainingContext context{*corpus_, *front_,       flow,
                          progress, options_.seed, std::ssize(splits) * std::ssize(plan_.branches)};
  std::deque<Learner> learners;
  for (std::size_t i = 0; i < splits.size(); ++i) {
    const std::string split_task = task(splits[i]);
    for (const Branch& branch : plan_.branches) {
      const std::string title = (splits.size() > 1 ? splits[i].title() + ", " : "") +
                                (plan_.branches.size() > 1 ? "branch " + branch.name + ", " : "");
      const fs::path checkpoint = checkpoints_of(splits[i]) / std::to_string(&branch - plan_.branches.data());
      learners.emplace_back(context, branch,
                            LearnerTask{results[i].weights,
                                        corpus_->clips_of(inner[i].training),
                                        corpus_->clips_of(inner[i].held_out),
                                        splits[i].held_out,
                                        title,
                                        {options_.checkpoint_folder.empty() ? "" : checkpoint, split_task}});
    }
  }
  for (Learner& learner : learners) learner.start();
  flow.wait();

  for (std::size_t i = 0; i < learners.size(); ++i) {
    std::ranges::copy(learners[i].history(), std::back_inserter(results[i / plan_.branches.size()].history));
  }
  return results;
}

std::vector<Probabilities> Trainer::predict(const NetworkWeights& weights, int row) const {
  return front_->predict(plan_.prediction, weights, row);
}

}  // namespace sonoflow
