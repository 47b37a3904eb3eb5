#include "engine/api/training_inputs.hpp"

#include "engine/runtime/graph_check.hpp"
#include "engine/runtime/model_nodes.hpp"
#include "engine/support/memory_limit.hpp"
#include "engine/training/fine_tuning.hpp"

namespace sonoflow {

namespace {

constexpr double gigabyte = 1e9;

/// Features may take half of a job's memory; the rest is for weights, gradients and the audio in hand.
CacheOptions fitted_to_job(CacheOptions cache) {
  if (!(cache.disk_gigabytes >= 0 && cache.memory_gigabytes >= 0))
    throw UsageError("the cache's sizes on disk and in memory cannot be negative");
  if (cache.folder.empty()) cache.folder = DiskCache::default_folder();
  const std::optional<MemoryLimit> limit = memory_limit();
  if (!limit) return cache;
  const double gigabytes = limit->bytes / gigabyte;
  if (cache.memory_gigabytes <= gigabytes / 2) return cache;
  notify::note(fmt::format("lowering --memory from {} to {:.2f} GB, since {} allows {:.2f} GB in all",
                           cache.memory_gigabytes, gigabytes / 2, limit->source, gigabytes));
  cache.memory_gigabytes = gigabytes / 2;
  return cache;
}

/// Frozen nodes could never learn their weights again, so they keep them.
void prepare_retraining(Model& model, const std::string& name) {
  Graph& graph = model.graph;
  if (!graph.omitted_losses.empty()) {
    notify::warn(
        fmt::format("{0} was also trained with {1}, which it does not hold; to go on with that, train its "
                    "graph file with --init {0}",
                    name, fmt::join(graph.omitted_losses, ", ")));
  }
  give_own_weights(model, graph.frozen({}));
}

}  // namespace

TrainingInputs::TrainingInputs(const TrainOptions& options, CallContext& context, int folds, const std::string& test)
    : context_(&context),
      split_{.data = options.data,
             .test = test,
             .reading = options.reading,
             .folds = folds,
             .allow_copies = options.allow_copies},
      cache_(fitted_to_job(options.cache)) {
  if (options.init.empty()) return;
  start_ = load_model(options.init, {}, context.registry);
  if (!start_->graph.is_stored) throw UsageError(fmt::format("--init: {} is a graph, not a model", options.init));
  context.guard.protect_paths(start_->files_read());
}

Graph TrainingInputs::graph(const std::string& name, const std::vector<std::string>& assignments) {
  Model model = load_model(name, assignments, context_->registry);
  context_->guard.protect_paths(model.files_read());
  if (model.graph.is_stored && !start_)
    notify::note(fmt::format("training the graph of {} afresh; --init would start from its weights", name));
  if (model.graph.is_stored) prepare_retraining(model, name);
  check_graph(model.graph, Use::training);
  if (!label_choice_)
    label_choice_.emplace(split_.data, split_.training_data(), start_ ? &*start_ : nullptr, context_->registry);
  Graph graph = label_choice_->settled(std::move(model.graph), name, assignments);
  for (GraphNode& node : graph.nodes) node.files.is_pinned = node.is_of_model;
  if (start_) adopt_front(graph, *start_);
  return graph;
}

SplitDataset TrainingInputs::data(const Graph& graph) const {
  SplitDataset data(split_, graph);
  context_->guard.protect({split_.data, split_.test});
  context_->guard.protect(data.dataset.paths());
  context_->guard.protect(data.dataset.files_read);
  return data;
}

TrainingOptions TrainingInputs::training(std::uint64_t seed, const fs::path& checkpoint_folder) const {
  return {.seed = seed,
          .start = start_ ? &*start_ : nullptr,
          .cache_folder = cache_.folder,
          .cache_bytes = static_cast<std::uintmax_t>(cache_.disk_gigabytes * gigabyte),
          .memory_bytes = static_cast<Index>(cache_.memory_gigabytes * gigabyte),
          .checkpoint_folder = checkpoint_folder};
}

}  // namespace sonoflow
