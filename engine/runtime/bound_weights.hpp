// A network's weights, with the faster forms that its nodes make of those that are final.
#pragma once

#include "engine/runtime/network.hpp"

namespace sonoflow {

class BoundWeights {
 public:
  BoundWeights() = default;
  /// Binds no node, so any of the weights may still change. It shares their memory.
  explicit BoundWeights(NetworkWeights values) : values_(std::move(values)), bound_(values_.size()) {}
  /// Binds the `settled` nodes of a loaded network. Their weights must not change while this lasts.
  BoundWeights(const Network& network, NetworkWeights values, const NodeSet& settled);

  const NetworkWeights& values() const { return values_; }
  /// Null for a node that is not settled, or that has no `bind`.
  const void* bound(int node) const { return bound_[node].get(); }

 private:
  NetworkWeights values_;
  std::vector<std::shared_ptr<const void>> bound_;
};

}  // namespace sonoflow
