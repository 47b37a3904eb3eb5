#include "engine/runtime/compiled_model.hpp"

#include "engine/runtime/graph_check.hpp"
#include "engine/support/console.hpp"
#include "engine/support/hash.hpp"

namespace sonoflow {
namespace {

constexpr std::size_t most_recent_models = 8;  // a collection seldom mixes more kinds of audio
constexpr std::size_t most_files_tried = 100;

}  // namespace

CompiledModel::CompiledModel(const Model& model, const Link& output, const Spec& input)
    : network(model.graph, input, std::ssize(model.labels), model.graph.upstream({output.node})),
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

CompiledModels::CompiledModels(const Model& model, Link output, std::span<const std::string> paths,
                               std::span<const Recording> probed)
    : model_(&model), output_(std::move(output)), reader_(model.graph.nodes[0]) {
  const FileRemarks holding(first_warnings_);
  prepare_first(paths, probed);
  check_graph(first_.compiled->network, Use::inference);
  first_.compiled->load();
}

void CompiledModels::prepare_first(std::span<const std::string> paths, std::span<const Recording> probed) {
  const auto prepare = [&](const Spec& input) {
    first_warnings_.clear();
    first_ = {input, std::make_shared<CompiledModel>(*model_, output_, input)};
  };
  std::exception_ptr assumed_error, real_error;
  bool reads_usual_audio = false;
  for (const sono_media& media : {assumed_media, sono_media{assumed_media.rate, 1, assumed_media.length}}) {
    try {
      const Recording recording = reader_.plan("", media);
      reads_usual_audio = true;
      return prepare(recording.spec);
    } catch (const Error&) {
      if (!assumed_error) assumed_error = std::current_exception();
    }
  }
  for (std::size_t i = 0; i < std::min(paths.size(), most_files_tried); ++i) {
    try {
      const Recording recording = probed.empty() ? reader_.probe(paths[i]) : probed[i];
      if (recording.error.empty()) return prepare(recording.spec);
      if (!reads_usual_audio) throw Error("{}: {}", paths[i], recording.error);
    } catch (const Error&) {
      if (!real_error) real_error = std::current_exception();
    }
  }
  std::rethrow_exception(real_error ? real_error : assumed_error);
}

std::shared_ptr<const CompiledModel> CompiledModels::operator[](const Spec& input) {
  const std::scoped_lock lock(mutex_);
  if (input == first_.input) {
    for (const std::string& warning : std::exchange(first_warnings_, {})) console::warn(warning);
    return first_.compiled;
  }
  const auto found = std::ranges::find(recent_, input, &Entry::input);
  if (found != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, found);
  } else {
    const auto compiled = std::make_shared<CompiledModel>(*model_, output_, input);
    compiled->load();
    recent_.push_front({input, compiled});
    if (recent_.size() > most_recent_models) recent_.pop_back();
  }
  return recent_.front().compiled;
}

std::string CompiledModels::digest() const {
  return sonoflow::digest(fmt::format("{} {}:{} {}", model_->digest(), output_.node, output_.port,
                                      first_.compiled->network.file_digests()));
}

}  // namespace sonoflow
