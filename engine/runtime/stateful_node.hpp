// Running a node that carries state along time, so that it sees each of a file's steps follow the one before.
#pragma once

#include "engine/runtime/pass.hpp"

namespace sonoflow {

class StatefulNode {
 public:
  /// Throws if the node's inputs and outputs do not share one even course of time.
  StatefulNode(const Network& network, int node);

  int node() const { return node_; }
  double step_seconds() const { return step_seconds_; }

  /// Gives the pass this node's outputs. `state` is that before step `first`, or null for zeros, and is not changed.
  /// The outputs are zero before `first`. Gives the state before step `handover`, or after the last step if that
  /// comes earlier.
  Buffer forward(Pass& pass, const BoundWeights& weights, const Buffer& state, Index first, Index handover) const;

 private:
  /// Runs steps [first, end) of the pass's inputs, which advances the call's state, and puts them into `outputs`.
  void forward_steps(const Pass& pass, NodeCall& call, Index first, Index end, std::vector<Batch>& outputs) const;
  Buffer copy_of(const Buffer& state) const;

  const Network* network_;
  int node_;
  double step_seconds_ = 0;

  // The node's inputs and what it declares, with a time axis of any length.
  std::vector<Spec> inputs_;
  PreparedNode prepared_;
};

}  // namespace sonoflow
