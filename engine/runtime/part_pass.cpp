#include "engine/runtime/part_pass.hpp"

#include <cmath>

namespace sonoflow {

FilePart FilePart::of_clip(std::shared_ptr<const Recording> recording, Index clip) {
  const Index first = recording->clip_start(clip), end = recording->clip_end(clip);
  const Index next_first = clip + 1 < recording->clip_count() ? recording->clip_start(clip + 1) : end;
  return {.recording = std::move(recording), .clip = clip, .first = first, .end = end, .next_first = next_first};
}

FilePart FilePart::of_block(std::shared_ptr<const Recording> recording, const Blocks& blocks, Index index) {
  const Block block = blocks.at(index, recording->length);
  const Index next_first = block.is_last ? block.end : blocks.at(index + 1, recording->length).first;
  return {.recording = std::move(recording),
          .block = block,
          .first = block.first,
          .end = block.end,
          .next_first = next_first};
}

PartPass::PartPass(const CompiledModel& compiled, const NodeSet& needed, FilePart part, bool asks_gates)
    : compiled_(&compiled),
      needed_(&needed),
      part_(std::move(part)),
      pass_(compiled.execution, compiled.weights),
      asks_gates_(asks_gates),
      dropped_(needed.size()) {}

template <class Work>
void PartPass::try_next_node(const Work& work) {
  const int node = next_node_++;
  if (!(*needed_)[node]) return;
  for (const Slot input : compiled_->network[node].inputs) {
    if (const auto failed = errors_.find(input.node); failed != errors_.end()) {
      errors_.emplace(node, failed->second);
      return;
    }
    if (dropped_[input.node]) dropped_[node] = true;
  }
  if (dropped_[node]) return;
  try {
    work(node);
  } catch (const std::exception& error) {
    errors_.emplace(node, NodeError::from(error));
  }
}

void PartPass::read(const std::function<Batch()>& read_samples) {
  const FileRemarks collecting(part_.recording->path, remarks_);
  try_next_node([&](int node) {
    compiled_->network.blame(node, [&] { samples_ = read_samples(); });
    pass_.supply({}, samples_);
  });
}

void PartPass::run_stateless_nodes() {
  const Network& network = compiled_->network;
  while (next_node_ < network.size() && network[next_node_].state_bytes == 0) {
    try_next_node([&](int node) {
      dropped_[node] = asks_gates_ && !pass_.keeps_clip(node);
      if (!dropped_[node]) pass_.forward(node);
    });
  }
}

void PartPass::run_stateful_node(std::size_t number, CarriedStates& states) {
  const StatefulNode& stateful = compiled_->stateful_nodes[number];
  const auto step_at = [&](Index sample) -> Index {
    return std::llround(part_.recording->seconds(sample) / stateful.step_seconds());
  };
  // The steps at a block's start that lack context must not reach the state; the block before has the true ones.
  const Index spoiled = part_.block ? compiled_->blocks.spoiled_steps(stateful.node()) : 0;
  const Index first = part_.first > 0 ? spoiled : 0;
  const Index handover = step_at(part_.next_first) - step_at(part_.first) + spoiled;

  const Buffer state = std::exchange(states[number], nullptr);
  try_next_node([&](int /*node*/) {
    const Buffer next_state = stateful.forward(pass_, compiled_->weights, state, first, handover);
    const bool leaves_gap = part_.next_first > part_.end;
    if (!leaves_gap) states[number] = next_state;
  });
}

void PartPass::run_all_nodes(CarriedStates& states) {
  run_stateless_nodes();
  for (std::size_t number = 0; number < states.size(); ++number) {
    run_stateful_node(number, states);
    run_stateless_nodes();
  }
}

std::string PartPass::cause_of_nan(int node) const {
  const Graph& graph = compiled_->network.graph();
  Pass again(compiled_->execution, compiled_->weights);
  again.supply({}, samples_);
  const std::string cause = again.trace_nan(graph.upstream({node}));
  // The second pass lacks the state that earlier clips left.
  return cause.empty() ? graph.nodes[node].title() + " gives NaN" : cause;
}

ClipResult PartPass::result(std::size_t output) const {
  const Slot slot = compiled_->execution.outputs[output];
  ClipResult result{.output = output,
                    .recording = part_.recording,
                    .clip = part_.clip,
                    .first_sample = part_.first,
                    .end_sample = part_.end,
                    .spec = &compiled_->spec(output),
                    .remarks = remarks_};
  try {
    if (part_.block) {
      result.first_step = compiled_->blocks.first_step(*part_.block, slot.node);
      result.step_count = compiled_->network.lengths(part_.recording->length)[slot.node];
    }
    if (const auto failed = errors_.find(slot.node); failed != errors_.end()) {
      result.error = failed->second;
    } else if (dropped_[slot.node]) {
      const Index length = compiled_->network.lengths(part_.recording->clip_length(part_.clip))[slot.node];
      result.value = Batch(*result.spec, length, 1);
      std::fill_n(result.value.all().data, result.value.size(), NAN);
      result.is_dropped = true;
    } else if (part_.block) {
      result.value = compiled_->blocks.crop(*part_.block, slot, pass_.value(slot), result.step_count);
    } else {
      result.value = pass_.value(slot);
    }
    if (!result.is_dropped && holds_nan(result.value)) result.remarks.push_back(cause_of_nan(slot.node));
  } catch (const std::exception& error) {
    result.error = NodeError::from(error);
  }
  return result;
}

}  // namespace sonoflow
