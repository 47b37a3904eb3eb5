#include "engine/api/engine.hpp"
#include "engine/report/scores.hpp"
#include "engine/runtime/graph_check.hpp"
#include "engine/runtime/stream.hpp"
#include "engine/support/console.hpp"

namespace sonoflow {
namespace {

Recording in_memory(Pipeline::Engine& engine, const Samples& samples) {
  if (samples.rate < 1 || samples.rate > INT32_MAX || samples.channels < 1 || samples.channels > 1024 ||
      std::ssize(samples.interleaved) % samples.channels != 0) {
    throw UsageError("{} values are not whole frames of {} channel(s) at {} Hz", samples.interleaved.size(),
                     samples.channels, samples.rate);
  }
  return engine.reader.probe("the samples", samples.interleaved, samples.rate, samples.channels);
}

/// The first failure ends it.
void for_each_clip(Pipeline::Engine& engine, const std::vector<std::string>& files,
                   const std::function<void(const ClipResult&)>& take, std::span<const Recording> probed = {}) {
  const auto work = [&] {
    stream(engine.compiled_models(files, probed), files,
           [&](const ClipResult& result) {
             if (result.error) throw Error("{}: {}", result.recording->path, result.error->what());
             take(result);
           },
           {.probed = probed});
  };
  engine.threads > 0 ? with_threads(engine.threads, work) : work();
}

std::vector<Output> outputs_of(Pipeline::Engine& engine, const std::string& file,
                               std::span<const Recording> probed = {}) {
  std::vector<Output> outputs;
  for_each_clip(
      engine, {file},
      [&](const ClipResult& result) {
        for (const std::string& remark : result.remarks) console::warn(result.recording->path + ": " + remark);
        const Tensor values = result.value.all();
        Output& output = outputs.emplace_back(result.recording->seconds(result.first_sample),
                                              result.recording->seconds(result.end_sample), *result.spec,
                                              std::vector(values.data, values.data + values.size()));
        for (int axis = 0; axis < values.rank; ++axis) output.spec.axes[axis].size = values.dim(axis);
      },
      probed);
  return outputs;
}

void decide(Pipeline::Engine& engine, const std::vector<std::string>& files,
            const std::function<void(const Decision&)>& take, std::span<const Recording> probed = {}) {
  const Model& model = engine.model;
  if (!model.is_trained()) throw UsageError("a graph has no labels until `sonoflow train` makes a model of it");
  Posterior posterior;
  Decision decision;
  for_each_clip(
      engine, files,
      [&](const ClipResult& result) {
        require_answers(model.graph, engine.output.node, *result.spec, std::ssize(model.labels));
        for (const std::string& remark : result.remarks) {
          if (!contains(decision.warnings, remark)) decision.warnings.push_back(remark);
        }
        try {
          posterior.add(*result.spec, result.value.all());
        } catch (const std::runtime_error& error) {
          throw Error("{}: {}", result.recording->path, error.what());
        }
        if (!result.ends_file) return;
        decision.scores = std::exchange(posterior, {}).mean();
        decision.label = model.labels[best_label(decision.scores)];
        decision.score = std::ranges::max(decision.scores);
        take(std::exchange(decision, {}));
      },
      probed);
}

}  // namespace

Pipeline::Engine::Engine(const std::string& name, const PipelineOptions& options)
    : registry(Registry::with(options.plugins)),
      model(load_model(name, options.settings, registry)),
      output(choose_output(name, options.tap, model)),
      threads(options.threads),
      reader(model.graph.nodes[0]) {
  check_graph(model.graph, Use::inference);
  if (model.as_trained) warn_of_other_features(model.graph, model);
}

CompiledModels& Pipeline::Engine::compiled_models(std::span<const std::string> paths,
                                                  std::span<const Recording> probed) {
  const std::scoped_lock lock(mutex_);
  return compiled_models_ ? *compiled_models_ : compiled_models_.emplace(model, output, paths, probed);
}

void Pipeline::Engine::classify(const std::vector<Recording>& recordings,
                                const std::function<void(const Decision&)>& take) {
  std::vector<std::string> files(recordings.size());
  std::ranges::transform(recordings, files.begin(), &Recording::path);
  decide(*this, files, take, recordings);
}

Pipeline::Pipeline(const std::string& name, const PipelineOptions& options)
    : engine_(std::make_shared<Engine>(name, options)) {}

const std::vector<std::string>& Pipeline::labels() const { return engine_->model.labels; }

std::vector<Output> Pipeline::run(const Samples& samples) const {
  const Recording recording = in_memory(*engine_, samples);
  return outputs_of(*engine_, recording.path, {&recording, 1});
}

std::vector<Output> Pipeline::run(const std::string& file) const { return outputs_of(*engine_, file); }

Decision Pipeline::classify(const Samples& samples) const {
  Decision decision;
  engine_->classify({in_memory(*engine_, samples)}, [&](const Decision& only) { decision = only; });
  return decision;
}

void Pipeline::classify(const std::vector<std::string>& files, const std::function<void(const Decision&)>& take) const {
  decide(*engine_, files, take);
}

}  // namespace sonoflow
