#include "engine/runtime/stateful_node.hpp"

#include <algorithm>

#include "engine/runtime/blocks.hpp"

namespace sonoflow {
namespace {

/// Segments overlap or leave gaps, so time does not run on from the end of one clip's tensor into the next.
bool follows_time(const Spec& spec, const Axis& time) {
  const auto is_other_sequence = [](const Axis& axis) {
    return axis.name != "time" && (axis.name == "segment" || axis.size == any_length);
  };
  if (spec.find("time") < 0 || std::ranges::any_of(spec.axes, is_other_sequence)) return false;
  return spec.axis("time").size == time.size && spec.axis("time").step == time.step && time.step > 0;
}

}  // namespace

StatefulNode::StatefulNode(const Network& network, int node)
    : network_(&network), node_(node), prepared_(network[node]) {
  for (const Slot input : network[node].inputs) inputs_.push_back(network.spec(input));
  const Axis time = inputs_[0].find("time") >= 0 ? inputs_[0].axis("time") : Axis();
  step_seconds_ = time.step;
  for (std::vector<Spec>* specs : {&inputs_, &prepared_.outputs}) {
    for (Spec& spec : *specs) {
      if (!follows_time(spec, time)) {
        const GraphNode& described = network.graph().nodes[node];
        throw UsageError(fmt::format(
            "{}: {} carries state along time, so its inputs and outputs need the same even time axis and no "
            "segments, but one is {}",
            described.origin, described.title(), message(spec)));
      }
      spec.axis("time").size = any_length;
    }
  }
}

Buffer StatefulNode::forward(Pass& pass, const BoundWeights& weights, const Buffer& state, Index first,
                             Index handover) const {
  const NetworkNode& node = (*network_)[node_];
  const Index steps = pass.value(node.inputs[0]).all().dim(inputs_[0].position("time"));
  first = std::min(first, steps);
  handover = std::clamp(handover, first, steps);

  Buffer handed_over;
  network_->blame(node_, [&] {
    NodeCall call{.instance = node.instance.get(),
                  .prepared = &prepared_,
                  .weights = pointers_to(weights.values()[node_]),
                  .bound = weights.bound(node_),
                  .states = {copy_of(state)}};
    std::vector<Batch> outputs;
    for (const Spec& spec : prepared_.outputs) {
      const Batch& output = outputs.emplace_back(spec, steps, 1);
      if (first > 0) std::fill_n(output.all().data, output.size(), 0.0F);
    }
    forward_steps(pass, call, first, handover, outputs);
    handed_over = copy_of(call.states[0]);
    forward_steps(pass, call, handover, steps, outputs);
    for (int port = 0; port < std::ssize(outputs); ++port) pass.supply({node_, port}, outputs[port]);
  });
  return handed_over;
}

void StatefulNode::forward_steps(const Pass& pass, NodeCall& call, Index first, Index end,
                                 std::vector<Batch>& outputs) const {
  if (first == end) return;
  const Index count = end - first;
  const Index steps = outputs[0].all().dim(prepared_.outputs[0].position("time"));
  call.inputs.clear();
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const Batch& whole = pass.value((*network_)[node_].inputs[i]);
    const int time = inputs_[i].position("time");
    if (whole.all().dim(time) != steps)
      throw Error(fmt::format("its inputs differ in length: {} and {}", steps, whole.all().dim(time)));
    call.inputs.push_back(count == steps ? whole : Batch(inputs_[i], count, 1));
    if (count < steps) copy_steps(time, whole.all(), first, call.inputs[i].all(), 0, count);
  }
  call.forward(count);
  if (count == steps) {
    outputs = call.outputs;
    return;
  }
  for (std::size_t i = 0; i < outputs.size(); ++i)
    copy_steps(prepared_.outputs[i].position("time"), call.outputs[i].all(), 0, outputs[i].all(), first, count);
}

Buffer StatefulNode::copy_of(const Buffer& state) const {
  const Index size = ceil_div(static_cast<Index>(prepared_.state_bytes), sizeof(float));
  return state ? make_copy(state.get(), size) : make_zeros(size);
}

}  // namespace sonoflow
