#include "engine/training/plan.hpp"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/connected_components.hpp>

namespace sonoflow {
namespace {

std::vector<std::vector<Slot>> group_losses(const Network& network) {
  const Graph& graph = network.graph();
  boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS> shares(graph.size());
  std::vector<int> losses;
  for (int loss = 0; loss < graph.size(); ++loss) {
    if (graph.nodes[loss].type->role != SONO_LOSS) continue;
    losses.push_back(loss);
    const NodeSet before = graph.upstream({loss});
    for (int node = 0; node < loss; ++node) {
      const bool changes = !network[node].weights.empty() && (network[node].learns() || !network[node].is_fitted());
      if (before[node] && changes) boost::add_edge(loss, node, shares);
    }
  }
  if (losses.empty())
    throw UsageError("{}: the graph has no loss node, so it cannot be trained", graph.nodes.back().origin);
  const NodeSet trained = graph.upstream(losses);
  for (int node = 0; node < graph.size(); ++node) {
    if (network[node].learns() && !trained[node]) {
      throw UsageError("{}: {} has weights, but leads to no loss", graph.nodes[node].origin, graph.nodes[node].title());
    }
  }

  std::vector<int> component(graph.size());
  std::vector<std::vector<Slot>> groups(boost::connected_components(shares, component.data()));
  for (const int loss : losses) groups[component[loss]].push_back({loss});
  std::erase(groups, std::vector<Slot>());
  return groups;
}

}  // namespace

TrainingPlan::TrainingPlan(const Network& network) : changing(network.size()) {
  const Graph& graph = network.graph();
  const std::vector<std::vector<Slot>> losses = group_losses(network);
  for (const std::vector<Slot>& group : losses) branches.push_back({graph.nodes[group[0].node].name, {}});
  for (int node = 0; node < graph.size(); ++node) changing[node] = network[node].is_fitted();
  for (int node = 0; node < graph.size(); ++node) {
    if (changing[node]) fitting.emplace_back(node, Route(network, network[node].inputs, graph.downstream(changing)));
  }

  for (const Stage& stage : graph.stages) {
    const NodeSet frozen = graph.frozen(stage);
    NodeSet learning(graph.size()), varying(graph.size());
    for (int node = 0; node < graph.size(); ++node) {
      const NodeType& type = *graph.nodes[node].type;
      learning[node] = network[node].learns() && !frozen[node];
      changing[node] = changing[node] || (!network[node].weights.empty() && !frozen[node]);
      varying[node] = changing[node] || type.role == SONO_LOSS || (type.has(SONO_RANDOM) && !frozen[node]);
    }
    for (std::size_t i = 0; i < losses.size(); ++i) {
      const Route route(network, losses[i], graph.downstream(varying));
      BranchStage planned{&stage, route, route};
      planned.training.train(learning, frozen);
      if (std::ranges::count(planned.training.learns, true) > 0) branches[i].stages.push_back(planned);
    }
  }
  changing = graph.downstream(changing);
  for (std::size_t i = 0; i < losses.size(); ++i) {
    const GraphNode& loss = graph.nodes[losses[i][0].node];
    if (branches[i].stages.empty())
      throw UsageError("{}: no stage trains any weights before {}", loss.origin, loss.title());
  }
}

std::vector<const Route*> TrainingPlan::routes() const {
  std::vector<const Route*> all;
  all.reserve(fitting.size());
  for (const auto& [node, route] : fitting) all.push_back(&route);
  for (const Branch& branch : branches) {
    for (const BranchStage& stage : branch.stages) all.push_back(&stage.training);
  }
  return all;
}

}  // namespace sonoflow
