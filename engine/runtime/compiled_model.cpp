#include "engine/runtime/compiled_model.hpp"

#include "common/posterior.hpp"
#include "engine/runtime/graph_check.hpp"
#include "engine/support/hash.hpp"
#include "engine/support/notify.hpp"

namespace sonoflow {
namespace {

constexpr std::size_t most_recent_models = 8;  // a collection seldom mixes more kinds of audio
constexpr std::size_t most_files_tried = 100;

NodeSet nodes_for(const Graph& graph, const std::vector<Link>& outputs) {
  std::vector<int> nodes(outputs.size());
  std::ranges::transform(outputs, nodes.begin(), &Link::node);
  return graph.upstream(nodes);
}

std::vector<Slot> slots_for(const Network& network, const std::vector<Link>& outputs) {
  std::vector<Slot> slots(outputs.size());
  std::ranges::transform(outputs, slots.begin(), [&](const Link& link) { return network.slot(link); });
  return slots;
}

/// Whether a node has inputs of any length that move through time at different speeds.
bool joins_unequal_steps(const Network& network) {
  for (int node = 0; node < network.size(); ++node) {
    std::set<double> steps;
    for (const Slot input : network[node].inputs) {
      for (const Axis& axis : network.spec(input).axes) {
        if (axis.size == any_length) steps.insert(axis.step);
      }
    }
    if (steps.size() > 1) return true;
  }
  return false;
}

}  // namespace

CompiledModel::CompiledModel(const Model& model, const std::vector<Link>& outputs, const Spec& input)
    : network(model.graph, input, std::ssize(model.labels), nodes_for(model.graph, outputs)),
      weights(model.weights_for(network)),
      execution(network, slots_for(network, outputs), NodeSet(network.size(), true)),
      blocks(network, execution.outputs) {
  for (int node = 0; node < network.size(); ++node) {
    if (network[node].state_bytes > 0) stateful_nodes.emplace_back(network, node);
  }
  const Graph& graph = model.graph;
  for (const Link& link : outputs) {
    Spec& spec = output_specs.emplace_back(network.spec(network.slot(link)));
    if (graph.finds_anomalies() && link == graph.named_outputs.at(anomaly_output)) spec.quantity = anomaly_quantity;
  }
}

void CompiledModel::load() {
  network.load();
  weights = execution.bind(weights.values());
}

CompiledModels::CompiledModels(const Model& model, std::vector<Link> outputs, std::span<const std::string> paths,
                               std::span<const Recording> probed)
    : model_(&model), outputs_(std::move(outputs)), reader_(model.graph.nodes[0]) {
  const FileRemarks holding(first_warnings_);
  prepare_first(paths, probed);
  check_graph(first_.compiled->network, Use::inference);
  first_.compiled->load();
}

void CompiledModels::prepare_first(std::span<const std::string> paths, std::span<const Recording> probed) {
  const auto prepare = [&](const Recording& recording) {
    first_warnings_.clear();
    first_ = {recording.spec, std::make_shared<CompiledModel>(*model_, outputs_, recording.spec)};
    if (!joins_unequal_steps(first_.compiled->network)) return;
    // Nodes can compare lengths only once they know them.
    const CompiledModel sized(*model_, outputs_, recording.sized_spec());
  };
  std::exception_ptr assumed_error, real_error;
  bool reads_usual_audio = false;
  for (const sono_media& media : {assumed_media, sono_media{assumed_media.rate, 1, assumed_media.length}}) {
    try {
      const Recording recording = reader_.plan("", media);
      reads_usual_audio = true;
      return prepare(recording);
    } catch (const Error&) {
      if (!assumed_error) assumed_error = std::current_exception();
    }
  }
  for (std::size_t i = 0; i < std::min(paths.size(), most_files_tried); ++i) {
    try {
      const Recording recording = probed.empty() ? reader_.probe(paths[i]) : probed[i];
      if (recording.error.empty()) return prepare(recording);
      if (!reads_usual_audio) throw Error(fmt::format("{}: {}", paths[i], recording.error));
    } catch (const Error&) {
      if (!real_error) real_error = std::current_exception();
    }
  }
  std::rethrow_exception(real_error ? real_error : assumed_error);
}

std::shared_ptr<const CompiledModel> CompiledModels::operator[](const Spec& input) {
  const std::scoped_lock lock(mutex_);
  if (input == first_.input) {
    for (const std::string& warning : std::exchange(first_warnings_, {})) notify::warn(warning);
    return first_.compiled;
  }
  const auto found = std::ranges::find(recent_, input, &Entry::input);
  if (found != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, found);
  } else {
    const auto compiled = std::make_shared<CompiledModel>(*model_, outputs_, input);
    compiled->load();
    recent_.push_front({input, compiled});
    if (recent_.size() > most_recent_models) recent_.pop_back();
  }
  return recent_.front().compiled;
}

std::string CompiledModels::digest(std::size_t output) const {
  const Link& link = outputs_[output];
  const NodeSet used = model_->graph.upstream({link.node});
  std::string files;
  for (int node = 0; node < model_->graph.size(); ++node) {
    if (used[node]) files += first_.compiled->network.digest_of_files(node);
  }
  return sonoflow::digest(fmt::format("{} {}:{} {}", model_->digest(), link.node, link.port, files));
}

Link choose_output(const std::string& name, const std::string& tap, const Model& model) {
  const Graph& graph = model.graph;
  if (graph.named_outputs.contains(tap)) return graph.named_outputs.at(tap);
  if (const GraphNode* writer = graph.find_writer(tap)) return writer->inputs.at(0);
  if (!tap.empty()) {
    const Link link = graph.find(tap, "--tap");
    if (graph.nodes[link.node].type->role == SONO_LOSS)
      throw UsageError("--tap: a loss needs labels; use `sonoflow evaluate`");
    return link;
  }
  if (graph.writers.size() == 1) return graph.writers[0].inputs.at(0);
  std::vector<std::string> names;
  for (const int node : graph.outputs()) names.push_back(graph.nodes[node].name);
  if (names.size() > 1 && !graph.output && !model.is_trained())
    throw UsageError(fmt::format("{} has several outputs; choose one with --tap: {}", name, fmt::join(names, ", ")));
  return graph.decision();
}

}  // namespace sonoflow
