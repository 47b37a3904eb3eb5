#include "engine/training/plan.hpp"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/connected_components.hpp>

namespace sonoflow {
namespace {

bool adapts(const Network& network, int node) {
  return network[node].adapts() && !network.graph().nodes[node].is_frozen;
}

std::vector<std::vector<Slot>> group_losses(const Network& network) {
  const Graph& graph = network.graph();
  boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS> shares(graph.size());
  std::vector<int> losses;
  for (int loss = 0; loss < graph.size(); ++loss) {
    if (graph.nodes[loss].type->role != SONO_LOSS) continue;
    losses.push_back(loss);
    const NodeSet before = graph.upstream({loss});
    for (int node = 0; node < loss; ++node) {
      if (before[node] && adapts(network, node)) boost::add_edge(loss, node, shares);
    }
  }
  if (losses.empty())
    throw UsageError(fmt::format("{}: the graph has no loss node, so it cannot be trained", graph.nodes.back().origin));
  const NodeSet trained = graph.upstream(losses);
  for (int node = 0; node < graph.size(); ++node) {
    const bool is_final = graph.nodes[node].is_frozen && graph.nodes[node].given;
    if (network[node].learns() && !trained[node] && !is_final) {
      throw UsageError(
          fmt::format("{}: {} has weights, but leads to no loss", graph.nodes[node].origin, graph.nodes[node].title()));
    }
  }

  std::vector<int> component(graph.size());
  std::vector<std::vector<Slot>> groups(boost::connected_components(shares, component.data()));
  for (const int loss : losses) groups[component[loss]].push_back({loss});
  std::erase(groups, std::vector<Slot>());
  return groups;
}

/// `changing`, the random nodes, and all after them. The frozen front ends before these.
NodeSet unsettled(const Graph& graph, NodeSet changing) {
  for (int node = 0; node < graph.size(); ++node)
    changing[node] = changing[node] || (graph.nodes[node].type->has(SONO_RANDOM) && !graph.nodes[node].is_frozen);
  return graph.downstream(changing);
}

NodeSet adapting_before(const Network& network, const std::vector<Slot>& slots) {
  std::vector<int> nodes(slots.size());
  std::ranges::transform(slots, nodes.begin(), &Slot::node);
  NodeSet marked = network.graph().upstream(nodes);
  for (int node = 0; node < network.size(); ++node) marked[node] = marked[node] && adapts(network, node);
  return marked;
}

/// The last of `outputs` that depends on all that a branch learns, and on nothing that others do.
std::optional<Slot> own_output(const Network& network, const Branch& branch, const std::vector<Slot>& outputs) {
  const auto found = std::ranges::find(outputs.rbegin(), outputs.rend(), branch.adapting,
                                       [&](Slot output) { return adapting_before(network, {output}); });
  return found != outputs.rend() ? std::optional(*found) : std::nullopt;
}

}  // namespace

TrainingPlan::TrainingPlan(const Network& network, const std::vector<Slot>& outputs)
    : changing(network.size()), prediction(network, {}, changing) {
  const Graph& graph = network.graph();
  const std::vector<std::vector<Slot>> losses = group_losses(network);
  for (const std::vector<Slot>& group : losses)
    branches.push_back({graph.nodes[group[0].node].name, {}, adapting_before(network, group)});
  for (int node = 0; node < graph.size(); ++node)
    changing[node] = network[node].is_fitted() && !graph.nodes[node].given;
  for (int node = 0; node < graph.size(); ++node) {
    if (changing[node])
      fitting.emplace_back(node, ExecutionPlan(network, network[node].inputs, unsettled(graph, changing)));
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
    varying = graph.downstream(varying);
    const Network& in_training = stage_networks.emplace_back(network.for_training(frozen));
    for (std::size_t i = 0; i < losses.size(); ++i) {
      BranchStage planned{&stage, {in_training, losses[i], varying}, {network, losses[i], varying}};
      planned.training.train(learning, frozen);
      if (const auto output = own_output(network, branches[i], outputs))
        planned.held_out.emplace(network, std::vector{*output}, varying);
      if (std::ranges::count(planned.training.learns, true) > 0) branches[i].stages.push_back(planned);
    }
  }
  prediction = ExecutionPlan(network, outputs, unsettled(graph, changing));
  changing = graph.downstream(changing);
  for (std::size_t i = 0; i < losses.size(); ++i) {
    const GraphNode& loss = graph.nodes[losses[i][0].node];
    if (branches[i].stages.empty())
      throw UsageError(fmt::format("{}: no stage trains any weights before {}", loss.origin, loss.title()));
  }
}

std::vector<const ExecutionPlan*> TrainingPlan::executions() const {
  std::vector<const ExecutionPlan*> all{&prediction};
  for (const auto& [node, execution] : fitting) all.push_back(&execution);
  for (const Branch& branch : branches) {
    for (const BranchStage& stage : branch.stages) {
      all.push_back(&stage.training);
      if (stage.held_out) all.push_back(&*stage.held_out);
    }
  }
  return all;
}

}  // namespace sonoflow
