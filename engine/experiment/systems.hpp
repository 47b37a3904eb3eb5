// The classifiers inside one graph that a report scores.
#pragma once

#include "engine/graph/graph.hpp"

namespace sonoflow {

struct System {
  std::string name;
  Link output;
};

/// If the graph's decision is a fusion: each of its inputs, then each combination of them (for up
/// to six), for which nodes are added to the graph. The decision itself comes last.
std::vector<System> add_systems(Graph& graph);

}  // namespace sonoflow
