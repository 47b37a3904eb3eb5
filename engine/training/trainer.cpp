#include "engine/training/trainer.hpp"

#include <deque>

#include "engine/data/splits.hpp"
#include "engine/support/hash.hpp"
#include "engine/training/fine_tuning.hpp"

namespace sonoflow {

Trainer::Trainer(ClipSet& clip_set, const std::vector<Slot>& outputs, TrainingOptions options)
    : clip_set_(&clip_set),
      options_(std::move(options)),
      plan_(clip_set.network, outputs),
      adopted_(clip_set.graph.size()),
      cache_(options_.cache_folder, options_.cache_bytes) {
  clip_set.network.load();
  for (Network& network : plan_.stage_networks) network.load();
  initial_ = clip_set.network.initial_weights(options_.seed);
  if (options_.start == nullptr) return;
  adopted_ = adopt_weights(clip_set.network, clip_set.labels(), *options_.start, initial_);
}

std::string Trainer::task(const Split& split) const {
  const Network& network = clip_set_->network;
  std::string text = fmt::format("{} {}\n{}", options_.seed, adopted_,
                                 make_model(network, initial_, clip_set_->dataset.labels).digest());
  text += network.file_digests();
  for (const Rows* rows : {&split.training, &split.held_out}) {
    for (const int row : *rows) {
      const Example& example = clip_set_->dataset.examples[row];
      text += fmt::format("\n{} {} {}", clip_set_->file_versions[row], example.labels,
                          example.group == example.path ? "" : example.group);
      if (example.number) text += fmt::format(" = {}", *example.number);
      for (const Event& event : example.events)
        text += fmt::format(" {}-{} {} {}", event.start, event.end, event.labels, event.is_unknown);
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
  const Network& network = clip_set_->network;
  for (const auto& [node, execution] : plan_.fitting) {
    if (adopted_[node]) continue;
    std::vector<std::vector<double>> sums(pieces, std::vector<double>(network[node].statistic_count));
    const BoundWeights bound = execution.bind(weights);
    parallel_for(pieces, [&](Index piece) {
      for (Index i = piece; i < std::ssize(clips); i += pieces) {
        Pass pass = features_->begin(execution, bound, {&clips[i], 1});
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
  if (!features_)
    features_ = std::make_unique<FeatureCache>(*clip_set_, plan_.executions(), initial_, cache_, options_.memory_bytes);
  std::vector<TrainingResult> results;
  std::vector<Split> inner;
  Index work = 0;
  for (const Split& split : splits) {
    const Rows rows = clip_set_->dataset.without_anomalies(split.training);
    if (rows.empty()) throw Error("no normal recording is left to train on; --normal names the labels of those");
    inner.push_back(
        make_validation(clip_set_->dataset, rows, clip_set_->graph.stages[0].validation_share(), options_.seed));
    const std::vector<int> clips = clip_set_->clips_of(inner.back().training);
    results.push_back({clip_set_->network.copy_weights(initial_, plan_.changing), {}});
    fit(results.back().weights, clips);
    for (const Branch& branch : plan_.branches) work += Learner::work(branch, std::ssize(clips));
  }

  notify::Progress progress("training", work, "clips");
  Flow flow(flow_steps(clip_set_->graph, true));
  TrainingContext context{*clip_set_, *features_,    flow,
                          progress,   options_.seed, std::ssize(splits) * std::ssize(plan_.branches)};
  std::deque<Learner> learners;
  for (std::size_t i = 0; i < splits.size(); ++i) {
    const std::string split_task = task(splits[i]);
    for (const Branch& branch : plan_.branches) {
      const std::string title = (splits.size() > 1 ? splits[i].title() + ", " : "") +
                                (plan_.branches.size() > 1 ? "branch " + branch.name + ", " : "");
      const fs::path checkpoint = checkpoints_of(splits[i]) / std::to_string(&branch - plan_.branches.data());
      learners.emplace_back(context, branch,
                            LearnerTask{results[i].weights,
                                        clip_set_->clips_of(inner[i].training),
                                        clip_set_->clips_of(inner[i].held_out),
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

std::vector<std::vector<Probabilities>> Trainer::predict(const NetworkWeights& weights, const Rows& rows) const {
  const BoundWeights bound = plan_.prediction.bind(weights);
  std::vector<std::vector<Probabilities>> results(rows.size());
  parallel_for(std::ssize(rows), [&](Index i) { results[i] = features_->predict(plan_.prediction, bound, rows[i]); });
  return results;
}

}  // namespace sonoflow
