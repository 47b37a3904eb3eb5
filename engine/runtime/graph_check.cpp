#include "engine/runtime/graph_check.hpp"

#include "common/posterior.hpp"
#include "engine/plugins/gate.hpp"
#include "engine/support/notify.hpp"
#include "engine/support/text.hpp"

namespace sonoflow {
namespace {

/// Why an assignment changes nothing; empty if it does. Only the `acting` nodes bear on the result.
std::string obstacle_to(const Assignment& assignment, const Graph& graph, Use use, const NodeSet& acting) {
  const bool trains = use != Use::inference && !graph.losses().empty();
  if (assignment.changes_training && trains) return "";
  if (!assignment.writers.empty() && use != Use::training) return "";
  if (std::ranges::any_of(assignment.nodes, [&](int node) { return acting[node]; })) return "";

  if (!assignment.nodes.empty())
    return graph.nodes[assignment.nodes[0]].title() + " acts only in training, or does not lead to this output";
  if (!assignment.writers.empty()) return "training does not use the graph's writer";
  if (!assignment.changes_training && assignment.obstacle.empty())
    return "no node or stage uses it, or a variant, a subgraph or another setting overrides it";
  if (use == Use::inference) return "this command does not train";
  return trains ? assignment.obstacle : "the graph has no loss node, so it cannot be trained";
}

void require_effects(const Graph& graph, Use use, const NodeSet& acting) {
  for (const auto& [name, assignment] : graph.assignments) {
    const std::string obstacle = obstacle_to(assignment, graph, use, acting);
    if (!obstacle.empty())
      throw UsageError(fmt::format("--set {} would have no effect: {}", assignment.text, obstacle));
  }
}

/// Whether a node is there for training's sake alone, as dropout is: random, with no weights, and giving what it gets.
bool only_perturbs(const Network& network, int node) {
  const NetworkNode& prepared = network[node];
  return network.graph().nodes[node].type->has(SONO_RANDOM) && prepared.weights.empty() &&
         prepared.inputs.size() == 1 && prepared.outputs == std::vector{network.spec(prepared.inputs[0])};
}

/// `name` is a node or a subgraph.
bool can_freeze(const Network& network, const std::string& name) {
  const Graph& graph = network.graph();
  const int named = graph.find(name, "frozen").node;
  for (int node = 0; node < graph.size(); ++node) {
    const bool is_named = node == named || graph.nodes[node].name.starts_with(name + '.');
    if (is_named && (!network[node].weights.empty() || graph.nodes[node].type->has(SONO_RANDOM))) return true;
  }
  return false;
}

void check_frozen(const Network& network) {
  for (const auto& [name, assignment] : network.graph().assignments) {
    for (const std::string& frozen : assignment.frozen) {
      if (!can_freeze(network, frozen))
        throw UsageError(fmt::format("--set {}: {} has no weights or randomness to freeze", assignment.text, frozen));
    }
  }
}

void check_losses(const Graph& graph) {
  const auto first = std::ranges::find(graph.nodes, graph.target_kind(), &GraphNode::target_kind);
  for (const GraphNode& node : graph.nodes) {
    if (node.target_kind() == TargetKind::none || node.target_kind() == graph.target_kind()) continue;
    throw UsageError(fmt::format("{}: of {} and {}, one takes {}, and the other {}", node.origin, first->title(),
                                 node.title(), describe(first->target_kind()), describe(node.target_kind())));
  }
  const auto counts = [&](int loss) { return graph.nodes[loss].loss_weight > 0; };
  if (std::ranges::none_of(graph.losses(), counts))
    throw UsageError(fmt::format("{}: every loss has a weight of 0, so nothing would be learned",
                                 graph.nodes[graph.losses()[0]].origin));
}

/// Why a decision is not one answer for each clip, segment or frame; empty if it is.
std::string fault_of_axes(const Spec& spec) {
  if (!holds_probabilities(spec) && !holds_numbers(spec)) return "";
  std::vector<std::string> spare;
  for (const Axis& axis : spec.axes) {
    if (axis.size != 1 && !contains(words_of("time segment class"), axis.name)) spare.push_back(axis.name);
  }
  if (spare.empty()) return "";
  return fmt::format(R"(gives {0}, with an answer for each {1}; before the scores, add {1} to a reduce, )"
                     R"(as in over = "time {1}", or add a flatten)",
                     message(spec), fmt::to_string(fmt::join(spare, " ")));
}

/// Why a decision does not suit the graph's loss; empty if it does.
std::string fault_of_kind(const Graph& graph, const Spec& spec) {
  if (graph.losses().empty() || !holds_probabilities(spec)) return "";
  if ((spec.quantity == presence) == graph.takes_several_labels()) return "";
  return fmt::format("does not suit {}: a sigmoid goes with a loss for several labels, and a softmax with one for one",
                     graph.nodes[graph.losses()[0]].title());
}

void check_decision(const Network& network, Use use) {
  const Graph& graph = network.graph();
  const bool has_decision = graph.output || graph.is_stored || graph.outputs().size() == 1;
  if ((graph.losses().empty() && !graph.has_listed_labels) || !has_decision) return;
  const Link decision = graph.decision();
  if (network[decision.node].outputs.empty()) return;
  if (!graph.output && graph.outputs().size() > 1) {
    notify::warn(fmt::format("the model has several decisions, and takes the last, {}; --tap chooses another",
                             graph.nodes[decision.node].name));
  }
  const Spec& spec = network.spec(network.slot(decision));
  const GraphNode& node = graph.nodes[decision.node];
  for (const std::string& fault : {fault_of_axes(spec), fault_of_kind(graph, spec)}) {
    if (fault.empty()) continue;
    const std::string text = fmt::format("{}: {} {}", node.origin, node.title(), fault);
    // A model that was trained so is all that its owner has.
    if (!graph.is_stored || use == Use::training || !graph.assignments.empty()) throw UsageError(text);
    notify::warn(text);
  }
}

/// The nodes that have weights in the model, and all before them.
NodeSet before_weights(const Graph& graph, const Model& model) {
  std::vector<int> weighted;
  for (int node = 0; node < graph.size(); ++node) {
    const std::string prefix = graph.nodes[node].name + '.';
    const auto tensor = model.tensors.lower_bound(prefix);
    if (tensor != model.tensors.end() && tensor->first.starts_with(prefix)) weighted.push_back(node);
  }
  return graph.upstream(weighted);
}

/// Such as "stft.hop = 0.02", for each way in which `trained` differs from `node` and may give other features.
std::vector<std::string> differences(const GraphNode& trained, const GraphNode& node) {
  const bool is_reader = node.type->role == SONO_READER;
  if (node.type != trained.type) {
    if (is_reader) return {};
    return {fmt::format("{}.type = {}", node.name, toml_string(trained.type->name))};
  }
  std::vector<std::string> found;
  for (std::size_t i = 0; i < node.settings.size(); ++i) {
    const sono_parameter& parameter = node.type->parameters[i];
    if (node.settings[i] == trained.settings[i] || (is_reader && parameter.name != std::string_view("rate"))) continue;
    const bool names_file = node.files.named_files().contains(node.settings[i].text.value_or(""));
    if (names_file) continue;  // its content is checked
    found.push_back(fmt::format("{}.{} = {}", node.name, parameter.name, to_toml(parameter, trained.settings[i])));
  }
  return found;
}

}  // namespace

void check_graph(const Graph& graph, Use use) {
  require_effects(graph, use, NodeSet(graph.size(), true));
  if (graph.losses().empty() || (graph.is_stored && use != Use::training)) return;
  check_losses(graph);
  if (use != Use::inference) graph.decision();
}

void check_graph(const Network& network, Use use) {
  const Graph& graph = network.graph();
  check_graph(graph, use);
  check_decision(network, use);
  if (use == Use::training) warn_of_open_gates(graph);
  if (use != Use::inference) return check_frozen(network);
  NodeSet acting(graph.size());
  for (int node = 0; node < graph.size(); ++node)
    acting[node] = !network[node].outputs.empty() && !only_perturbs(network, node);
  require_effects(graph, use, acting);
}

void warn_of_open_gates(const Graph& graph) {
  for (const GraphNode& node : graph.nodes) {
    if (drops_clips(*node.type))
      notify::warn(node.title() + " drops clips only in `run`; training and scoring take every labelled clip");
  }
}

void warn_of_other_features(const Graph& graph, const Model& model) {
  const std::vector<GraphNode>& trained_nodes = model.as_trained ? model.as_trained->nodes : model.graph.nodes;
  const NodeSet matters = before_weights(graph, model);
  for (int node = 0; node < graph.size(); ++node) {
    const auto trained = std::ranges::find(trained_nodes, graph.nodes[node].name, &GraphNode::name);
    if (!matters[node] || trained == trained_nodes.end()) continue;
    // Fine-tuning may well change augmentation and dropout.
    const bool is_random = trained->type->has(SONO_RANDOM) || graph.nodes[node].type->has(SONO_RANDOM);
    if (is_random && !model.as_trained) continue;
    for (const std::string& setting : differences(*trained, graph.nodes[node]))
      notify::warn(fmt::format("the model was trained with {}; its weights may not suit another value", setting));
  }
}

}  // namespace sonoflow
