#include "engine/graph/graph.hpp"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/strong_components.hpp>
#include <boost/graph/topological_sort.hpp>
#include <ranges>

#include "engine/support/text.hpp"

namespace sonoflow {
namespace {

/// An edge runs from a node to one that it reads.
using Dependencies = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS>;

Link find_link(const std::map<std::string, int>& positions, const std::map<std::string, std::string>& aliases,
               std::string name, const std::string& origin) {
  for (std::size_t hops = 0; aliases.contains(name) && hops <= aliases.size(); ++hops) name = aliases.at(name);
  const std::size_t colon = name.find(':');
  const auto found = positions.find(name.substr(0, colon));
  if (found == positions.end()) {
    throw UsageError(fmt::format("{}: there is no node \"{}\"; there are {}", origin, name,
                                 fmt::join(std::views::keys(positions), ", ")));
  }
  return {found->second, colon == std::string::npos ? "" : name.substr(colon + 1)};
}

/// The key that the engine reads on every loss, unless the loss has a parameter of that name itself.
constexpr const char* weight_key = "weight";

bool takes_loss_weight(const GraphNode& node) { return node.type->role == SONO_LOSS && !node.declares(weight_key); }

bool may_have_weights(const NodeType& type) { return type.initialize != nullptr || type.fit != nullptr; }

/// Reads the keys of `WeightKeys`, and adds those that the node accepts to `engine_keys`.
void check_weight_keys(const Value& table, const WeightKeys& around, GraphNode& node,
                       std::vector<std::string>& engine_keys) {
  if (!may_have_weights(*node.type) && !node.type->has(SONO_RANDOM)) return;
  Value own{.origin = table.origin};
  for (const char* key : WeightKeys::names) {
    if (node.declares(key)) continue;
    engine_keys.emplace_back(key);
    if (const Value* entry = table.find(key)) own.items.push_back(*entry);
  }
  const WeightKeys keys = around.with(own);
  node.is_frozen = keys.frozen.value_or(false);
  node.learning_rate_scale = keys.learning_rate_scale;
  if (!keys.pretrained.empty() && node.type->role != SONO_LOSS) {
    const std::string own_name = node.name.substr(node.name.rfind('.') + 1);  // npos + 1 is 0
    node.given = std::make_shared<GivenWeights>(NamedTensors(own, own_name, keys));
  } else if (const Value* tensors = own.find("tensors")) {
    tensors->reject("{} names tensors, but neither it nor a subgraph around it names a file with `pretrained`",
                    node.title());
  }
}

double check_loss_weight(const Value& weight, const GraphNode& node) {
  constexpr double largest = 1e6;
  const bool is_number = weight.kind == Value::Kind::integer || weight.kind == Value::Kind::real;
  if (is_number && weight.number >= 0 && weight.number <= largest) return weight.number;
  weight.reject("{}: weight is {}, but must be a number from 0 to {}", node.title(), weight.show(), largest);
}

GraphNode check_node(const Value& table, const WeightKeys& around, const Registry& registry) {
  const Value* type = table.find("type");
  if (type == nullptr) table.reject("node {} needs a type; `sonoflow nodes` lists them", table.key);
  GraphNode node{table.key, table.origin, registry.find(type->string())};
  if (node.type == nullptr) {
    type->reject("node {}: no loaded plugin has the type {} (see --plugins); there are {}", table.key, type->show(),
                 fmt::join(std::views::keys(registry.types()), ", "));
  }
  node.files.folder = type->folder;
  for (const sono_parameter& parameter : node.type->declared()) {
    const Value* value = table.find(parameter.name);
    if (value != nullptr && parameter.kind == SONO_TEXT) node.files.written_in[value->text] = value->folder;
  }
  std::vector<std::string> engine_keys{"type", "input"};
  if (takes_loss_weight(node)) {
    engine_keys.emplace_back(weight_key);
    if (const Value* weight = table.find(weight_key)) node.loss_weight = check_loss_weight(*weight, node);
  }
  check_weight_keys(table, around, node, engine_keys);
  node.settings = check_settings(node.type->declared(), table, node.title(), engine_keys);
  return node;
}

/// In the order of the document.
std::vector<GraphNode> check_nodes(const FlatDocument& document, const Registry& registry) {
  std::vector<GraphNode> nodes;
  std::map<std::string, int> positions;
  for (const Value& table : document.nodes.entries()) {
    positions[table.key] = static_cast<int>(nodes.size());
    const auto around = document.inherited.find(table.key);
    nodes.push_back(check_node(table, around != document.inherited.end() ? around->second : WeightKeys(), registry));
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    GraphNode& node = nodes[i];
    const Value& table = document.nodes.items[i];
    const Value* input = table.find("input");
    for (const std::string& name : input != nullptr ? input->strings() : std::vector<std::string>()) {
      node.inputs.push_back(find_link(positions, document.aliases, name, input->origin + ": input of " + node.title()));
      const GraphNode& producer = nodes[node.inputs.back().node];
      if (producer.type->role == SONO_WRITER || producer.type->role == SONO_LOSS) {
        input->reject("{} cannot read {}, which ends a graph", node.title(), producer.title());
      }
    }
    const int least = node.type->min_inputs, most = node.type->max_inputs;
    if (std::ssize(node.inputs) < least || std::ssize(node.inputs) > most) {
      (input != nullptr ? *input : table)
          .reject("{} has {} input(s), but takes {}", node.title(), node.inputs.size(),
                  least == most ? std::to_string(least) : fmt::format("{} to {}", least, most));
    }
  }
  return nodes;
}

std::vector<std::size_t> running_order(const std::vector<GraphNode>& nodes) {
  Dependencies dependencies(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const Link& input : nodes[i].inputs) boost::add_edge(i, input.node, dependencies);
  }
  std::vector<int> component(nodes.size());
  boost::strong_components(dependencies, component.data());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (std::ranges::none_of(nodes[i].inputs, [&](const Link& input) { return component[input.node] == component[i]; }))
      continue;
    std::vector<std::string> names;
    for (std::size_t j = 0; j < nodes.size(); ++j) {
      if (component[j] == component[i]) names.push_back(nodes[j].name);
    }
    throw UsageError(fmt::format("{}: the inputs of {} form a cycle", nodes[i].origin, fmt::join(names, ", ")));
  }
  std::vector<std::size_t> order;
  boost::topological_sort(dependencies, std::back_inserter(order));
  return order;
}

bool can_share(const GraphNode& a, const GraphNode& b) {
  const NodeType& type = *a.type;
  const bool stateless = !may_have_weights(type) && !type.has(SONO_RANDOM) && type.role != SONO_LOSS;
  const UsedFiles &first = a.files.trained, &second = b.files.trained;
  return stateless && a.type == b.type && a.settings == b.settings && a.inputs == b.inputs &&
         a.files.named_files() == b.files.named_files() && first.weights_sha256 == second.weights_sha256 &&
         first.texts == second.texts;
}

void adopt(GraphNode& node, const TrainedNode& trained) {
  node.is_of_model = true;
  node.files.trained = trained.files;
  node.files.is_pinned = true;
  node.given = trained.weights;
}

}  // namespace

Setting* GraphNode::setting(std::string_view parameter) {
  for (std::size_t i = 0; i < settings.size(); ++i) {
    if (type->parameters[i].name == parameter) return &settings[i];
  }
  return nullptr;
}

bool GraphNode::declares(std::string_view parameter) const {
  return std::ranges::any_of(type->declared(), [&](const sono_parameter& own) { return own.name == parameter; });
}

TargetKind GraphNode::target_kind() const {
  if (type->role != SONO_LOSS || (type->has(SONO_COMPARES) && inputs.size() > 1)) return TargetKind::none;
  if (type->has(SONO_NUMBERS)) return TargetKind::numbers;
  return type->has(SONO_SEVERAL_LABELS) ? TargetKind::several_labels : TargetKind::one_label;
}

std::string GraphNode::title() const { return fmt::format("node {} ({})", name, type->name); }

Activity GraphNode::activity() const {
  Activity activity = Activity::current();
  activity.node = name.c_str();
  activity.node_type = type->name;
  activity.plugin_version = type->library_version.c_str();
  return activity;
}

Graph::Graph(const FlatDocument& document, const Registry& registry, const std::map<std::string, TrainedNode>& trained)
    : files(document.files),
      is_stored(document.is_stored),
      has_auto_labels(document.has_auto_labels),
      has_chosen_labels(is_stored || (document.has_labels_parameter && !has_auto_labels)),
      aliases_(document.aliases) {
  stages = check_stages(document.train, assignments);
  const std::vector<GraphNode> listed = check_nodes(document, registry);
  for (const std::size_t i : running_order(listed)) {
    GraphNode node = listed[i];
    if (trained.contains(node.name)) adopt(node, trained.at(node.name));
    if (node.given && node.given->named && !node.given->needs_hub()) files.emplace_back(node.given->named->file);
    for (Link& input : node.inputs) input.node = positions_.at(listed[input.node].name);
    if (node.type->role == SONO_WRITER) {
      writers.push_back(node);
      continue;
    }
    // A model's equal nodes are one already. Any that still look equal were trained with different files.
    const auto twin =
        std::ranges::find_if(nodes, [&](const GraphNode& other) { return !is_stored && can_share(node, other); });
    positions_[node.name] = static_cast<int>(twin - nodes.begin());
    if (twin != nodes.end()) continue;
    if (node.inputs.empty() && (!nodes.empty() || node.type->role != SONO_READER)) {
      throw UsageError(
          fmt::format("{}: {} has no input, which only a graph's one reader may lack", node.origin, node.title()));
    }
    nodes.push_back(node);
  }
  if (nodes.empty()) document.nodes.reject("the graph has no nodes; it needs a reader, at least");
  for (Stage& stage : stages) {
    // Only nodes that are in the flat graph under these names can be named in a model.
    std::vector<std::string> names;
    for (const std::string& name : stage.frozen) {
      if (!aliases_.contains(name)) names.push_back(nodes[find(name, stage.origin + ": frozen").node].name);
      for (const GraphNode& node : nodes) {
        if (node.name.starts_with(name + '.')) names.push_back(node.name);
      }
    }
    stage.frozen = names;
  }
  if (document.output) {
    output = find(document.output->string(), document.output->origin + ": output");
    if (contains(losses(), output->node)) document.output->reject("the output cannot be a loss");
  } else if (writers.size() == 1 && !writers[0].inputs.empty() && contains(outputs(), writers[0].inputs[0].node)) {
    output = writers[0].inputs[0];
  }
  name_outputs(document.named_outputs);
  if (!output && finds_anomalies()) output = named_outputs.at(anomaly_output);
  record_assignments(document);
}

void Graph::name_outputs(const Value& table) {
  for (const Value& entry : table.entries()) {
    const std::string& name = entry.key;
    if (name.empty() || name.find_first_of(".:/") != std::string::npos)
      entry.reject("an output cannot be named \"{}\": it takes no dot, colon or slash", name);
    const std::string origin = entry.origin + ": outputs." + name;
    const Link link = find(entry.string(), origin);
    if (nodes[link.node].type->role == SONO_LOSS) entry.reject("the output {} cannot be a loss", name);
    const bool is_node = positions_.contains(name) || aliases_.contains(name);
    if (find_writer(name) != nullptr || (is_node && find(name, origin) != link))
      entry.reject("the output {} has the name of another node", name);
    named_outputs.emplace(name, link);
  }
}

void Graph::record_assignments(const FlatDocument& document) {
  for (const std::string& text : document.assignments) assignments[assigned_name(text)].text = text;
  for (const std::string& name : document.removed_by) assignments[name].nodes.push_back(0);
  for (const Value& table : document.nodes.items) {
    for (const std::string& name : table.setters()) {
      if (find_writer(table.key) != nullptr) {
        assignments[name].writers.push_back(table.key);
      } else {
        assignments[name].nodes.push_back(positions_.at(table.key));
      }
    }
  }
}

Link Graph::find(const std::string& name, const std::string& origin) const {
  return find_link(positions_, aliases_, name, origin);
}

const GraphNode* Graph::find_writer(const std::string& name) const {
  const auto found = std::ranges::find(writers, name, &GraphNode::name);
  return found != writers.end() ? &*found : nullptr;
}

std::vector<int> Graph::outputs() const {
  NodeSet transformed(size()), judged(size());
  for (const GraphNode& node : nodes) {
    NodeSet& readers = node.type->role == SONO_LOSS ? judged : transformed;
    for (const Link& input : node.inputs) readers[input.node] = true;
  }
  const NodeSet after_judged = downstream(judged);
  std::vector<int> results, loss_inputs, others;
  for (int i = 0; i < size(); ++i) {
    if (transformed[i] || nodes[i].type->role == SONO_LOSS) continue;
    if (judged[i]) {
      loss_inputs.push_back(i);
    } else if (after_judged[i]) {
      results.push_back(i);
    } else {
      others.push_back(i);
    }
  }
  if (!results.empty()) return results;
  return loss_inputs.empty() ? others : loss_inputs;
}

Link Graph::decision() const {
  if (output) return *output;
  const std::vector<int> candidates = outputs();
  if (candidates.size() == 1 || is_stored) return {candidates.back()};
  std::vector<std::string> names;
  for (const int node : candidates) names.push_back(nodes[node].name);
  throw UsageError(
      fmt::format("{}: the decision could be any of {}; name it at the top of the graph file, as in output = {}",
                  nodes[candidates.back()].origin, fmt::join(names, ", "), toml_string(names[0])));
}

std::vector<int> Graph::losses() const {
  std::vector<int> found;
  for (int i = 0; i < size(); ++i) {
    if (nodes[i].type->role == SONO_LOSS) found.push_back(i);
  }
  return found;
}

TargetKind Graph::target_kind() const {
  for (const GraphNode& node : nodes) {
    if (node.target_kind() != TargetKind::none) return node.target_kind();
  }
  if (given_targets && (losses().empty() || is_stored)) return *given_targets;
  return losses().empty() ? TargetKind::one_label : TargetKind::none;
}

bool Graph::finds_anomalies() const {
  return named_outputs.contains(anomaly_output) && target_kind() == TargetKind::none;
}

bool Graph::takes_frame_targets() const {
  return std::ranges::any_of(losses(), [&](int node) {
    GraphNode loss = nodes[node];
    const Setting* target = loss.setting("target");
    return target != nullptr && target->text == "frame";
  });
}

NodeSet Graph::upstream(const std::vector<int>& targets) const {
  NodeSet marked(size());
  for (const int target : targets) marked[target] = true;
  for (int i = size() - 1; i >= 0; --i) {
    for (const Link& input : nodes[i].inputs) marked[input.node] = marked[input.node] || marked[i];
  }
  return marked;
}

NodeSet Graph::downstream(NodeSet marked) const {
  for (int i = 0; i < size(); ++i) {
    for (const Link& input : nodes[i].inputs) marked[i] = marked[i] || marked[input.node];
  }
  return marked;
}

NodeSet Graph::frozen(const Stage& stage) const {
  NodeSet marked(size());
  for (int node = 0; node < size(); ++node) marked[node] = nodes[node].is_frozen;
  for (const std::string& name : stage.frozen) marked[positions_.at(name)] = true;
  return marked;
}

}  // namespace sonoflow
