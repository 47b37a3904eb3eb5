#include <cmath>

#include "engine/api/training_inputs.hpp"
#include "engine/data/examples.hpp"
#include "engine/storage/own_files.hpp"

namespace sonoflow {
namespace {

/// For a graph that only joins trained models or given weights. The data has then served to check their labels.
TrainResult save_as_given(ClipSet& clip_set, const std::string& path) {
  const NetworkWeights weights = Model{clip_set.graph}.weights_for(clip_set.network);
  clip_set.network.load();
  OutputFile file(path);
  save_model(make_model(clip_set.network, weights, clip_set.graph.labels), file, path);
  return {.labels = clip_set.graph.labels, .first_loss = NAN, .last_loss = NAN};
}

TrainResult train_model(const TrainOptions& options, CallContext& context) {
  if (options.output.empty()) throw UsageError("-o must name a file");
  TrainingInputs inputs(options, context);
  const Graph graph = inputs.graph(options.graph, options.settings);
  SplitDataset data = inputs.data(graph);

  OutputGuard& guard = context.guard;
  const auto require_output = [&] { guard.require(options.output, provenance_of_model(options.output)); };
  guard.claim(options.output);
  require_output();
  std::optional<OwnFiles> held_out;
  if (!options.hold_out.empty()) held_out = OwnFiles::at(options.hold_out, "train --hold-out", guard);
  const bool can_resume = OutputFile(options.output).is_regular();  // and fail now rather than after training
  Split split{"", data.dataset.development_rows(), {}};
  if (!held_out) {
    data.keep_whole();
  } else {
    data.divide(1);
    split.training = data.folds[0].training;
    const Rows& rows = data.folds[0].held_out;
    held_out->write(options.hold_out, example_table(data.dataset, rows, options.hold_out));
    notify::note(fmt::format("holding out {} examples, listed in {}", rows.size(), options.hold_out));
  }

  ClipSet clip_set(graph, data.dataset, data.recordings);
  if (graph.losses().empty() && !graph.labels.empty()) return save_as_given(clip_set, options.output);
  notify::note(clip_set.summary());
  Trainer trainer(clip_set, {},
                  inputs.training(options.seed, can_resume ? hidden_beside(options.output, ".progress") : ""));
  guard.protect_paths(clip_set.network.files_read());
  require_output();
  const TrainingResult result = trainer.train({split})[0];

  require_output();  // something may have been saved there meanwhile; the checkpoints then keep the work
  OutputFile file(options.output);
  Model model = make_lean_model(clip_set.network, result.weights, clip_set.labels());
  if (options.reading.normal != "all") model.normal_labels = options.reading.normal;
  save_model(model, file, options.output);
  trainer.remove_checkpoints(split);
  return {
      .labels = clip_set.labels(), .first_loss = result.history.front().loss, .last_loss = result.history.back().loss};
}

}  // namespace

TrainResult train(const TrainOptions& options, const CallOptions& call) {
  TrainResult result;
  with_context(call, [&](CallContext& context) { result = train_model(options, context); });
  return result;
}

}  // namespace sonoflow
