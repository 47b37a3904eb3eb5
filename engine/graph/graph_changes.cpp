// The ways in which a checked graph can still change.
#include "engine/graph/graph.hpp"
#include "engine/support/text.hpp"

namespace sonoflow {

Graph Graph::subset(const NodeSet& kept) const {
  Graph part = *this;
  part.nodes.clear();
  part.writers.clear();
  part.assignments.clear();
  part.positions_.clear();
  std::vector<int> places(size());
  for (int node = 0; node < size(); ++node) {
    places[node] = part.size();
    if (!kept[node]) continue;
    for (Link& input : part.nodes.emplace_back(nodes[node]).inputs) input.node = places[input.node];
  }
  for (const auto& [name, node] : positions_) {
    if (kept[node]) part.positions_[name] = places[node];
  }
  const Link decided = decision();
  part.output = {places[decided.node], decided.port};
  for (auto& [name, link] : part.named_outputs) link.node = places[link.node];
  for (Stage& stage : part.stages)
    std::erase_if(stage.frozen, [&](const std::string& name) { return !part.positions_.contains(name); });
  return part;
}

void Graph::order_labels(const std::vector<std::string>& wanted, const std::string& owner) {
  std::vector<Index> order;
  for (const std::string& label : wanted) {
    const auto found = std::ranges::find(labels, folded(label), folded);
    if (found != labels.end()) order.push_back(found - labels.begin());
  }
  if (order.size() != labels.size() || order.size() != wanted.size()) {
    const std::string scorer = is_stored || has_listed_labels ? files[0].string() : "a model in the graph";
    throw UsageError(fmt::format("{} scores {}, but {} has {}; they must have the same labels, in any order", scorer,
                                 fmt::join(labels, ", "), owner, fmt::join(wanted, ", ")));
  }
  if (has_listed_labels) return;
  for (GraphNode& node : nodes) {
    if (node.given) node.given = std::make_shared<GivenWeights>(node.given->with_classes(order));
  }
  labels = wanted;
}

}  // namespace sonoflow
