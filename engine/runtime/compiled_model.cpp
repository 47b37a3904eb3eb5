#include "engine/runtime/compiled_model.hpp"

#include "engine/runtime/graph_check.hpp"
#include "engine/support/console.hpp"
#include "engine/support/hash.hpp"

namespace sonoflow {
namespace {

constexpr std::size_t most_recent_models = 8;  // a collection seldom mixes more kinds of audio
constexpr std::size_t most_files_tried = 100;

std::array<Index, 3> kind_of(const sono_layout& layout) { return {layout.rate, layout.channels, layout.clip_length}; }

}  // namespace

CompiledModel::CompiledModel(const Model& model, const Link& output, const sono_layout& layout)
    : network(model.graph, audio_spec(layout), std::ssize(model.labels), model.graph.upstream({output.node})),
      weights(model.weights_for(network)),
      execution(network, {network.slot(output)}, NodeSet(network.size(), true)),
      blocks(network, execution.outputs[0]) {}

void CompiledModel::load() {
  network.load();
  weights = execution.bind(weights.values());
}

Batch CompiledModel::run(Batch samples) const {
  Pass pass(execution, weights);
  pass.supply({}, std::move(samples));
  pass.forward();
  return pass.value(execution.outputs[0]);
}

CompiledModels::CompiledModels(const Model& model, Link output, std::span<const std::string> paths)
    : model_(&model), output_(std::move(output)), reader_(model.graph.nodes[0]) {
  const FileRemarks holding(first_warnings_);
  prepare_first(paths);
  check_graph(first_.compiled->network, Use::inference);
  first_.compiled->load();
}

void CompiledModels::prepare_first(std::span<const std::string> paths) {
  const auto prepare = [&](const sono_layout& layout) {
    first_warnings_.clear();
    first_ = {kind_of(layout), std::make_shared<CompiledModel>(*model_, output_, layout)};
  };
  std::exception_ptr assumed_error, real_error;
  bool reads_usual_audio = false;
  for (const sono_media& media : {assumed_media, sono_media{assumed_media.rate, 1, assumed_media.length}}) {
    try {
      const Recording recording = reader_.plan("", media);
      reads_usual_audio = true;
      return prepare(recording.layout);
    } catch (const Error&) {
      if (!assumed_error) assumed_error = std::current_exception();
    }
  }
  for (const std::string& path : paths.first(std::min(paths.size(), most_files_tried))) {
    try {
      const Recording recording = reader_.probe(path);
      if (recording.error.empty()) return prepare(recording.layout);
      if (!reads_usual_audio) throw Error("{}: {}", path, recording.error);
    } catch (const Error&) {
      if (!real_error) real_error = std::current_exception();
    }
  }
  std::rethrow_exception(real_error ? real_error : assumed_error);
}

std::shared_ptr<const CompiledModel> CompiledModels::operator[](const sono_layout& layout) {
  const std::scoped_lock lock(mutex_);
  if (kind_of(layout) == first_.kind) {
    for (const std::string& warning : std::exchange(first_warnings_, {})) console::warn(warning);
    return first_.compiled;
  }
  const auto found = std::ranges::find(recent_, kind_of(layout), &Entry::kind);
  if (found != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, found);
  } else {
    const auto compiled = std::make_shared<CompiledModel>(*model_, output_, layout);
    compiled->load();
    recent_.push_front({kind_of(layout), compiled});
    if (recent_.size() > most_recent_models) recent_.pop_back();
  }
  return recent_.front().compiled;
}

std::string CompiledModels::digest() const {
  return sonoflow::digest(fmt::format("{} {}:{} {}", model_->digest(), output_.node, output_.port,
                                      first_.compiled->network.file_digests()));
}

}  // namespace sonoflow
