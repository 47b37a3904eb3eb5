// One batch's way through a network: forward and, in training, back.
#pragma once

#include <atomic>

#include "engine/runtime/bound_weights.hpp"
#include "engine/runtime/targets.hpp"

namespace sonoflow {

/// Which nodes a pass runs, and how. Many passes share one plan.
struct ExecutionPlan {
  /// Runs what `outputs` need, as far back as `computed` reaches; the caller supplies the rest.
  ExecutionPlan(const Network& network, const std::vector<Slot>& outputs, const NodeSet& computed);

  /// Makes the plan run backward too, with gradients for the `learning` nodes' weights.
  /// Nodes that are not `frozen` are told that they are training.
  void train(const NodeSet& learning, const NodeSet& frozen);

  /// Binds the nodes that the plan runs outside training and with no way back, other than the `changing` ones.
  BoundWeights bind(NetworkWeights weights, const NodeSet& changing = {}) const;

  const Network* network;
  std::vector<Slot> outputs;
  std::vector<Slot> supplied;
  NodeSet runs, trains, learns, has_gradient;
  std::vector<std::vector<std::pair<int, int>>> consumers;  // for each node: (a node that runs, which of its inputs)
};

/// Nodes that do not depend on each other may be run at once. Outside training, a tensor is
/// released as soon as its last consumer has run.
class Pass {
 public:
  /// The plan and the weights must outlast it. `targets` go with every supplied tensor.
  Pass(const ExecutionPlan& execution, const BoundWeights& weights, const Targets& targets = {},
       std::uint64_t random_key = 0);

  void supply(Slot slot, Batch batch);
  const Batch& value(Slot slot) const { return calls_[slot.node].outputs[slot.port]; }

  /// These do nothing for a node that the plan leaves out.
  void forward(int node);
  /// The objective is the sum of the plan's outputs, each times its loss weight, averaged over the clips.
  void backward(int node, const NetworkWeights& weight_gradients);

  /// One of the steps that `flow_steps` numbers, other than step 0, which supplies the pass.
  void run_step(int step, const NetworkWeights& weight_gradients);

  /// Every node, in order.
  void forward();
  /// The same for the `chosen` nodes, which include their inputs, until one gives NaN. Says which did, as in "node a
  /// (map) gives NaN"; empty if none does. Looking takes time, so this is for a second pass, once NaN has shown.
  std::string trace_nan(const NodeSet& chosen);
  /// Every node, as batch `number` (from 1) of a calibration of the `chosen` nodes.
  void calibrate(const NodeSet& chosen, int number);
  /// Adds a fitted node's inputs, which are the plan's outputs, to its sums.
  void observe(int node, double* sums);
  /// For a pass of one clip, before the node's `forward`. False if the node is a gate that drops this clip.
  bool keeps_clip(int node);

 private:
  NodeCall& begin_call(int node);
  TargetExchange give_targets(int node);
  Index input_length(int node) const;
  Batch output_gradient(Slot slot);

  const ExecutionPlan* execution_;
  const BoundWeights* weights_;
  std::vector<Targets> targets_;  // of each node's outputs; empty if the pass has none
  std::uint64_t random_key_;
  std::vector<NodeCall> calls_;
  std::vector<std::atomic<std::size_t>> reads_;
  std::vector<std::vector<Batch>> input_gradients_;
};

bool holds_nan(const Batch& batch);

/// For a Flow: step i runs node i. With `backward`, step size + i takes the gradient back through it.
std::vector<std::vector<int>> flow_steps(const Graph& graph, bool backward);

}  // namespace sonoflow
