#include "engine/cli/training.hpp"

#include "engine/runtime/graph_check.hpp"
#include "engine/training/fine_tuning.hpp"

namespace sonoflow::cli {

TrainingCommand::TrainingCommand(const Options& options, const Registry& registry)
    : options_(&options), registry_(&registry) {
  if (options.init.empty()) return;
  start_ = load_model(options.init, {}, registry);
  if (!start_->is_trained()) throw UsageError("--init: {} is a graph, not a model", options.init);
  options.guard->protect_paths(start_->files_read());
}

Graph TrainingCommand::graph(const std::string& name, const std::vector<std::string>& assignments) {
  Model model = load_model(name, assignments, *registry_);
  options_->guard->protect_paths(model.files_read());
  if (model.is_trained() && !start_)
    console::note(fmt::format("training the graph of {} afresh; --init would start from its weights", name));
  check_graph(model.graph, Use::training);
  Graph graph = with_settled_labels(std::move(model.graph), name, assignments);
  for (GraphNode& node : graph.nodes) node.files.is_pinned = false;
  if (start_) adopt_front(graph, *start_);
  return graph;
}

Graph TrainingCommand::with_settled_labels(Graph graph, const std::string& name, std::vector<std::string> assignments) {
  if (!graph.has_auto_labels || graph.takes_several_labels()) return graph;
  assignments.emplace_back("labels=several");
  Graph several = load_model(name, assignments, *registry_).graph;
  // A --set may have fixed the loss, and left nothing to choose.
  if (!several.takes_several_labels() || !chooses_several_labels(graph.nodes[0])) return graph;
  check_graph(several, Use::training);
  return several;
}

bool TrainingCommand::chooses_several_labels(const GraphNode& reader) {
  if (several_labels_) return *several_labels_;
  const bool inherited = start_ && start_->graph.takes_several_labels();
  const bool several =
      inherited || calls_for_several_labels(options_->study.data, Reader(reader), options_->study.training_data());
  if (inherited) {
    console::note("labels = several, as in the model of --init");
  } else if (several) {
    console::note("labels = several, since the data has sounds together, or unmarked time to learn as background");
  } else {
    console::note("labels = one, since all of the audio has exactly one");
  }
  several_labels_ = several;
  return several;
}

Study TrainingCommand::study(const Graph& graph) const {
  Study study(options_->study, graph);
  options_->guard->protect({options_->study.data, options_->study.test});
  options_->guard->protect(study.dataset.paths());
  options_->guard->protect(study.dataset.files_read);
  return study;
}

TrainingOptions TrainingCommand::training(std::uint64_t seed, const fs::path& checkpoint_folder) const {
  return {seed,
          start_ ? &*start_ : nullptr,
          options_->cache,
          static_cast<std::uintmax_t>(options_->cache_gigabytes * 1e9),
          static_cast<Index>(options_->memory_gigabytes * 1e9),
          checkpoint_folder};
}

}  // namespace sonoflow::cli
