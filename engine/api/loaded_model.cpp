#include "engine/api/loaded_model.hpp"

#include "engine/report/scores.hpp"
#include "engine/runtime/answers.hpp"
#include "engine/runtime/graph_check.hpp"
#include "engine/runtime/stream.hpp"
#include "engine/support/notify.hpp"

namespace sonoflow {

LoadedModel::Files LoadedModel::Files::of(std::vector<Recording> recordings) {
  std::vector<std::string> paths(recordings.size());
  std::ranges::transform(recordings, paths.begin(), &Recording::path);
  return {std::move(paths), std::move(recordings)};
}

LoadedModel::LoadedModel(const std::string& name, const std::vector<std::string>& settings, const std::string& tap,
                         Registry registry)
    : registry_(std::move(registry)),
      model_(load_model(name, settings, registry_)),
      output_(choose_output(name, tap, model_)),
      reader_(model_.graph.nodes[0]) {
  check_graph(model_.graph, Use::inference);
  if (model_.as_trained) warn_of_other_features(model_.graph, model_);
}

void LoadedModel::open_gates() {
  warn_of_open_gates(model_.graph);
  asks_gates_ = false;
}

CompiledModels& LoadedModel::compiled_models(const Files& files) {
  const std::scoped_lock lock(mutex_);
  return compiled_models_ ? *compiled_models_ : compiled_models_.emplace(model_, output_, files.paths, files.probed);
}

void LoadedModel::for_each_clip(const Files& files, const char* task,
                                const std::function<void(const ClipResult&)>& take) {
  CompiledModels& compiled = compiled_models(files);
  notify::Progress progress(task, std::ssize(files.paths), "files");
  const auto deliver = [&](const ClipResult& result) {
    if (result.error) throw Error(fmt::format("{}: {}", result.recording->path, result.error->what()));
    take(result);
    progress.advance(result.ends_file ? 1 : 0);
  };
  stream(compiled, files.paths, deliver, {.probed = files.probed, .asks_gates = asks_gates_});
}

std::vector<Output> LoadedModel::outputs(const Files& files) {
  std::vector<Output> outputs;
  for_each_clip(files, "run", [&](const ClipResult& result) {
    const Recording& recording = *result.recording;
    for (const std::string& remark : result.remarks) notify::warn(recording.path + ": " + remark);
    if (result.is_dropped) return;
    const Tensor values = result.value.all();
    Output output{.start = recording.seconds(result.first_sample),
                  .end = recording.seconds(result.end_sample),
                  .spec = *result.spec,
                  .values = {values.data, values.data + values.size()}};
    for (int axis = 0; axis < values.rank; ++axis) output.spec.axes[axis].size = values.dim(axis);
    outputs.push_back(std::move(output));
  });
  return outputs;
}

void LoadedModel::classify(const Files& files, const std::function<void(const Decision&)>& take) {
  if (!model_.is_trained()) throw UsageError("a graph has no labels until `sonoflow train` makes a model of it");
  Posterior posterior;
  Decision decision;
  bool has_clips = false;  // that no gate dropped
  for_each_clip(files, "classifying", [&](const ClipResult& result) {
    require_answers(model_.graph, output_.node, *result.spec, std::ssize(model_.labels));
    for (const std::string& remark : result.remarks) {
      if (!contains(decision.warnings, remark)) decision.warnings.push_back(remark);
    }
    try {
      if (!result.is_dropped) add_answer(posterior, model_.graph, *result.spec, result.value.all());
    } catch (const Error& error) {
      for (const std::string& remark : result.remarks) notify::warn(result.recording->path + ": " + remark);
      throw Error(fmt::format("{}: {}", result.recording->path, error.what()));
    }
    has_clips = has_clips || !result.is_dropped;
    if (!result.ends_file) return;
    if (std::exchange(has_clips, false)) {
      decision.scores = std::exchange(posterior, {}).mean();
      decision.label = model_.labels.empty() ? anomaly_output : model_.labels[best_label(decision.scores)];
      decision.score = std::ranges::max(decision.scores);
    } else {
      decision.scores.resize(model_.graph.finds_anomalies() ? 1 : model_.labels.size());
      decision.warnings.emplace_back("a gate dropped all of its clips, so it has no label");
    }
    take(std::exchange(decision, {}));
  });
}

}  // namespace sonoflow
