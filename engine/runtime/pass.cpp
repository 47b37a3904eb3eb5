#include "engine/runtime/pass.hpp"

#include <cmath>
#include <sonoflow/random.hpp>

#include "engine/plugins/gate.hpp"
#include "engine/runtime/vector_math.hpp"
#include "engine/support/hash.hpp"
#include "engine/support/text.hpp"

namespace sonoflow {

ExecutionPlan::ExecutionPlan(const Network& network, const std::vector<Slot>& outputs, const NodeSet& computed)
    : network(&network),
      outputs(outputs),
      runs(network.size()),
      trains(runs),
      learns(runs),
      has_gradient(runs),
      consumers(network.size()) {
  const auto need = [&](Slot slot) {
    if (slot.node > 0 && computed[slot.node]) {
      runs[slot.node] = true;
    } else if (!contains(supplied, slot)) {
      supplied.push_back(slot);
    }
  };
  for (const Slot output : outputs) need(output);
  for (int node = network.size() - 1; node > 0; --node) {
    for (int i = 0; runs[node] && i < std::ssize(network[node].inputs); ++i) {
      need(network[node].inputs[i]);
      consumers[network[node].inputs[i].node].emplace_back(node, i);
    }
  }
}

void ExecutionPlan::train(const NodeSet& learning, const NodeSet& frozen) {
  const Graph& graph = network->graph();
  for (int node = 0; node < graph.size(); ++node) {
    trains[node] = runs[node] && !frozen[node];
    learns[node] = runs[node] && learning[node];
  }
  has_gradient = graph.downstream(learns);
  for (int node = 0; node < graph.size(); ++node) {
    has_gradient[node] = has_gradient[node] && runs[node];
    const GraphNode& described = graph.nodes[node];
    if (has_gradient[node] && described.type->backward == nullptr) {
      throw UsageError(fmt::format("{}: {} has no gradient, but lies between a loss and weights that learn",
                                   described.origin, described.title()));
    }
  }
}

BoundWeights ExecutionPlan::bind(NetworkWeights weights, const NodeSet& changing) const {
  NodeSet settled(runs.size());
  for (std::size_t node = 0; node < runs.size(); ++node) {
    const bool changes = trains[node] || has_gradient[node] || (!changing.empty() && changing[node]);
    settled[node] = runs[node] && !changes;
  }
  return {*network, std::move(weights), settled};
}

Pass::Pass(const ExecutionPlan& execution, const BoundWeights& weights, const Targets& targets,
           std::uint64_t random_key)
    : execution_(&execution),
      weights_(&weights),
      targets_(targets.clip ? execution.network->size() : 0, targets),
      random_key_(random_key),
      calls_(execution.network->size()),
      reads_(calls_.size()),
      input_gradients_(calls_.size()) {}

void Pass::supply(Slot slot, Batch batch) {
  std::vector<Batch>& outputs = calls_[slot.node].outputs;
  outputs.resize((*execution_->network)[slot.node].outputs.size());
  outputs[slot.port] = std::move(batch);
}

NodeCall& Pass::begin_call(int node) {
  const Network& network = *execution_->network;
  NodeCall& call = calls_[node];
  call.instance = network[node].instance.get();
  call.prepared = &network[node];
  for (const Slot input : network[node].inputs) call.inputs.push_back(value(input));
  call.weights = pointers_to(weights_->values()[node]);
  call.bound = weights_->bound(node);
  call.training = execution_->trains[node];
  if (call.training) call.random_key = derive_key(random_key_, hash64(network.graph().nodes[node].name));
  return call;
}

TargetExchange Pass::give_targets(int node) {
  const Slot first_input = (*execution_->network)[node].inputs[0];
  return {targets_[first_input.node], execution_->network->spec(first_input), calls_[node]};
}

Index Pass::input_length(int node) const {
  Index length = 0;
  for (const Slot input : (*execution_->network)[node].inputs) {
    const std::vector<Axis>& axes = execution_->network->spec(input).axes;
    const auto axis = std::ranges::find(axes, any_length, &Axis::size);
    if (axis == axes.end()) continue;
    const Index own = value(input).all().shape[axis - axes.begin()];
    if (length != 0 && own != length) throw Error(fmt::format("its inputs differ in length: {} and {}", length, own));
    length = own;
  }
  return length;
}

void Pass::forward(int node) {
  if (!execution_->runs[node]) return;
  const Network& network = *execution_->network;
  NodeCall& call = begin_call(node);
  network.blame(node, [&] {
    const Index length = network.output_length(node, input_length(node));
    if (targets_.empty()) return call.forward(length);
    const TargetExchange exchange = give_targets(node);
    call.forward(length);
    targets_[node] = exchange.outgoing(call, network.graph().nodes[node]);
  });
  if (execution_->has_gradient[node]) return;
  call.inputs.clear();
  call.kept.clear();
  for (const Slot input : network[node].inputs) {
    const bool last_consumer = ++reads_[input.node] == execution_->consumers[input.node].size();
    const bool wanted = std::ranges::find(execution_->outputs, input.node, &Slot::node) != execution_->outputs.end();
    if (last_consumer && !wanted) calls_[input.node].outputs.clear();
  }
}

void Pass::forward() {
  for (int node = 1; node < std::ssize(calls_); ++node) forward(node);
}

std::string Pass::trace_nan(const NodeSet& chosen) {
  for (int node = 0; node < std::ssize(calls_); ++node) {
    if (!chosen[node]) continue;
    forward(node);
    if (std::ranges::any_of(calls_[node].outputs, holds_nan))
      return execution_->network->graph().nodes[node].title() + " gives NaN";
  }
  return "";
}

void Pass::calibrate(const NodeSet& chosen, int number) {
  for (std::size_t node = 0; node < calls_.size(); ++node) calls_[node].calibration_batch = chosen[node] ? number : 0;
  forward();
}

void Pass::observe(int node, double* sums) {
  execution_->network->blame(node, [&] {
    NodeCall& call = begin_call(node);
    if (!targets_.empty()) give_targets(node);
    call.observe(sums);
  });
}

bool Pass::keeps_clip(int node) {
  if (!execution_->runs[node] || !drops_clips(*execution_->network->graph().nodes[node].type)) return true;
  bool keeps = true;
  execution_->network->blame(node, [&] {
    keeps = begin_call(node).keeps_clip();
    calls_[node].inputs.clear();
  });
  return keeps;
}

/// Consumers' gradients are added in the order of the graph, whichever finished first.
Batch Pass::output_gradient(Slot slot) {
  Batch sum;
  for (const auto& [consumer, input] : execution_->consumers[slot.node]) {
    if ((*execution_->network)[consumer].inputs[input] != slot) continue;
    const Batch part = std::exchange(input_gradients_[consumer][input], {});
    if (!sum) {
      sum = part;
    } else {
      for_each_chunk(sum.size(),
                     [&](Index first, Index count) { add(&part.buffer()[first], &sum.buffer()[first], count); });
    }
  }
  if (!sum) {
    sum = value(slot).similar();
    const double weight =
        contains(execution_->outputs, slot) ? execution_->network->graph().nodes[slot.node].loss_weight : 0;
    std::fill_n(sum.all().data, sum.size(), static_cast<float>(weight) / static_cast<float>(sum.clips()));
  }
  return sum;
}

void Pass::backward(int node, const NetworkWeights& weight_gradients) {
  if (!execution_->has_gradient[node]) return;
  const Network& network = *execution_->network;
  NodeCall& call = calls_[node];
  network.blame(node, [&] {
    std::vector<Batch> output_gradients(call.outputs.size());
    for (int port = 0; port < std::ssize(call.outputs); ++port) output_gradients[port] = output_gradient({node, port});
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      input_gradients_[node].push_back(execution_->has_gradient[network[node].inputs[i].node] ? call.inputs[i].similar()
                                                                                              : Batch());
    }
    call.backward(output_gradients, input_gradients_[node],
                  execution_->learns[node] ? pointers_to(weight_gradients[node]) : std::vector<float*>());
  });
  call.inputs.clear();
  call.kept.clear();
  if (!contains(execution_->outputs, Slot{node, 0})) call.outputs.clear();
}

void Pass::run_step(int step, const NetworkWeights& weight_gradients) {
  const int size = execution_->network->size();
  if (step < size) {
    forward(step);
  } else {
    backward(step - size, weight_gradients);
  }
}

bool holds_nan(const Batch& batch) {
  return batch && std::isnan(sum_of_squares(batch.contiguous().all().data, batch.size()));
}

std::vector<std::vector<int>> flow_steps(const Graph& graph, bool backward) {
  const int size = graph.size();
  std::vector<std::vector<int>> before(backward ? 2 * size : size);
  for (int node = 0; node < size; ++node) {
    for (const Link& input : graph.nodes[node].inputs) {
      before[node].push_back(input.node);
      if (backward) before[size + input.node].push_back(size + node);
    }
  }
  for (int node = 0; backward && node < size; ++node) {
    if (before[size + node].empty()) before[size + node].push_back(node);  // nothing reads it: the way back starts here
  }
  return before;
}

}  // namespace sonoflow
