#include "engine/cli/training.hpp"

#include "engine/data/inputs.hpp"
#include "engine/training/fine_tuning.hpp"

namespace sonoflow::cli {

TrainingCommand::TrainingCommand(const Options& options, const Registry& registry)
    : options_(&options), registry_(&registry) {
  if (options.init.empty()) return;
  start_ = load_model(options.init, {}, registry);
  if (!start_->is_trained()) throw UsageError("--init: {} is a graph, not a model", options.init);
}

Graph TrainingCommand::graph(const std::string& name, const std::vector<std::string>& assignments) const {
  Model model = load_model(name, assignments, *registry_);
  if (model.is_trained() && !start_)
    console::note(fmt::format("training the graph of {} afresh; --init would start from its weights", name));
  for (GraphNode& node : model.graph.nodes) node.pinned_weights.reset();
  if (start_) adopt_front(model.graph, *start_);
  return std::move(model.graph);
}

Study TrainingCommand::study(const Graph& graph, const std::vector<fs::path>& outputs) const {
  refuse_to_overwrite(outputs, {options_->graph, options_->study.data, options_->study.test, options_->init});
  Study study(options_->study, graph);
  refuse_to_overwrite(outputs, study.dataset.paths());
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
