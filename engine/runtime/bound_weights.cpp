#include "engine/runtime/bound_weights.hpp"

namespace sonoflow {

BoundWeights::BoundWeights(const Network& network, NetworkWeights values, const NodeSet& settled)
    : BoundWeights(std::move(values)) {
  for (int node = 0; node < network.size(); ++node) {
    if (!settled[node] || !network[node].instance) continue;
    network.blame(node, [&] { bound_[node] = network[node].instance->bind(pointers_to(values_[node]).data()); });
  }
}

}  // namespace sonoflow
