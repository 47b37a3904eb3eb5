#include "engine/experiment/systems.hpp"

#include <algorithm>
#include <bit>

namespace sonoflow {
namespace {

constexpr std::size_t most_combined = 6;

/// A subgraph's name stands for its node, unless two of the inputs share it.
std::vector<std::string> branch_names(const Graph& graph, const std::vector<Link>& inputs) {
  std::vector<std::string> full, outer;
  for (const Link& input : inputs) {
    const std::string& name = full.emplace_back(graph.nodes[input.node].name);
    outer.push_back(name.substr(0, name.find('.')));
  }
  return std::ranges::all_of(outer, [&](const std::string& name) { return std::ranges::count(outer, name) == 1; })
             ? outer
             : full;
}

}  // namespace

std::vector<System> add_systems(Graph& graph) {
  const Link decision = graph.decision();
  graph.output = decision;  // the added nodes are no candidates
  const GraphNode fusion = graph.nodes[decision.node];
  const std::size_t count = fusion.inputs.size();
  if (!fusion.type->has(SONO_FUSION) || count < 2) return {{fusion.name, decision}};

  const std::vector<std::string> names = branch_names(graph, fusion.inputs);
  std::vector<System> systems;
  for (std::size_t i = 0; i < count; ++i) systems.push_back({names[i], fusion.inputs[i]});
  for (int size = 2; count <= most_combined && size < static_cast<int>(count); ++size) {
    for (unsigned members = 0; members < 1U << count; ++members) {
      if (std::popcount(members) != size) continue;
      GraphNode& node = graph.nodes.emplace_back(fusion);
      node.name.clear();
      node.inputs.clear();
      for (std::size_t i = 0; i < count; ++i) {
        if ((members >> i & 1U) == 0) continue;
        node.name += (node.inputs.empty() ? "" : " + ") + names[i];
        node.inputs.push_back(fusion.inputs[i]);
      }
      systems.push_back({node.name, {graph.size() - 1}});
    }
  }
  systems.push_back({fmt::format("{}", fmt::join(names, " + ")), decision});
  return systems;
}

}  // namespace sonoflow
