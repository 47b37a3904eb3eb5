#include "engine/experiment/experiment.hpp"

#include <boost/json.hpp>

#include "engine/report/node_table.hpp"
#include "engine/support/hash.hpp"

namespace sonoflow {
namespace {

/// The values that a system gives for one example.
Index answer_count(const Dataset& dataset) { return dataset.marks_anomalies ? 1 : std::ssize(dataset.labels); }

}  // namespace

Experiment::Experiment(Graph graph, const SplitDataset& data)
    : written_nodes_(graph.size()), clip_set_(with_systems(std::move(graph)), data.dataset, data.recordings) {
  if (data.dataset.labels.empty()) throw UsageError(nothing_to_score);
  for (const System& system : systems_) {
    const Slot slot = outputs_.emplace_back(clip_set_.network.slot(system.output));
    require_answers(clip_set_.graph, slot.node, clip_set_.network.spec(slot), std::ssize(data.dataset.labels));
  }
  const TrainingPlan trial(clip_set_.network);
}

Graph Experiment::with_systems(Graph graph) {
  systems_ = add_systems(graph);
  return graph;
}

void Experiment::load(const TrainingOptions& options) {
  options_ = options;
  trainer_ = std::make_unique<Trainer>(clip_set_, outputs_, options);
}

SavedState Experiment::result_file(const Split& split) const {
  return {options_.checkpoint_folder / fmt::format("{:.8}.result", digest(split.title())), trainer_->task(split)};
}

void Experiment::complete(const std::vector<Split>& splits) {
  std::vector<Split> missing;
  int outdated = 0;
  for (const Split& split : splits) {
    if (std::optional<State> saved = result_file(split).load()) {
      results_[split.title()] = std::move(*saved);
    } else {
      missing.push_back(split);
      if (std::error_code error; fs::exists(result_file(split).path, error)) ++outdated;
    }
  }
  if (outdated > 0) {
    notify::note(fmt::format(
        "starting afresh: {} stored result(s) are of other data or settings, or of another version", outdated));
  }
  if (missing.size() < splits.size())
    notify::note(
        fmt::format("resuming: {} of {} trainings are already done", splits.size() - missing.size(), splits.size()));
  if (missing.empty()) return;
  const std::vector<TrainingResult> trained = trainer_->train(missing);
  for (std::size_t i = 0; i < missing.size(); ++i) {
    result_file(missing[i]).save(results_[missing[i].title()] = score(missing[i], trained[i]));
    trainer_->remove_checkpoints(missing[i]);
  }
}

State Experiment::score(const Split& split, const TrainingResult& trained) const {
  const Index rows = std::ssize(split.held_out), systems = std::ssize(systems_);
  const Index classes = answer_count(clip_set_.dataset);
  const Buffer values = make_buffer(rows * systems * classes);
  float* out = values.get();
  for (const std::vector<Probabilities>& row : trainer_->predict(trained.weights, split.held_out)) {
    for (const Probabilities& each : row) out = std::ranges::copy(each, out).out;
  }
  State state{to_json(trained.history), {{"probabilities", {{rows, systems, classes}, values}}}};
  for (const int node : learning_filters(clip_set_.network))
    state.tensors["filters/" + clip_set_.graph.nodes[node].name] =
        filter_responses(clip_set_.network, node, trained.weights);
  return state;
}

Report Experiment::report(const std::vector<Split>& splits) const {
  const Dataset& dataset = clip_set_.dataset;
  const Network& network = clip_set_.network;
  Report report{.title = "", .split = "", .labels = dataset.labels, .seed = options_.seed};
  report.finds_anomalies = dataset.marks_anomalies;
  const auto answers = static_cast<std::size_t>(answer_count(dataset));
  std::multimap<int, std::pair<const Split*, const float*>> by_row;
  for (const Split& split : splits) {
    const State& state = results_.at(split.title());
    report.folds.push_back(split.name);
    report.histories.push_back(history_from(state.facts));
    const float* values = state.tensors.at("probabilities").values.get();
    for (std::size_t i = 0; i < split.held_out.size(); ++i)
      by_row.insert({split.held_out[i], {&split, values + i * systems_.size() * answers}});
  }
  for (std::size_t s = 0; s < systems_.size(); ++s) {
    SystemResult& system = report.systems.emplace_back(systems_[s].name);
    for (const auto& [row, result] : by_row) {
      const float* values = result.second + s * answers;
      system.predictions.push_back(
          {dataset.examples[row], result.first->name, {values, values + answers}, dataset.several_labels()});
    }
  }
  for (const int node : learning_filters(network)) {
    report.filters.emplace_back(
        network, node, filter_responses(network, node, trainer_->initial_weights()),
        results_.at(splits[0].title()).tensors.at("filters/" + clip_set_.graph.nodes[node].name));
  }
  report.nodes = node_table(network);
  report.nodes.erase(report.nodes.begin() + 1 + written_nodes_, report.nodes.end() - 1);
  Graph as_written = clip_set_.graph;
  as_written.nodes.resize(written_nodes_);
  report.graph = as_written.to_toml();
  return report;
}

}  // namespace sonoflow
