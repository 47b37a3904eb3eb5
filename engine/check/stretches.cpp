// Long files pass through a graph in stretches. This checks the promises of a node that allow that.
#include <algorithm>

#include "engine/check/harness.hpp"

namespace sonoflow::check {
namespace {

constexpr double rounding_tolerance = 1e-4;  // a stretch may be added up in another order

/// Steps [first, end) of a clip, along one axis.
Batch stretch_of(const Batch& clip, int axis, Index first, Index end) {
  const auto [outer, steps, inner] = clip.all().around(axis);
  Tensor shape = clip.all();
  shape.shape[axis] = end - first;
  Batch stretch(shape, make_buffer(shape.size()));
  for (Index row = 0; row < outer; ++row) {
    const float* from = &clip.all()[(row * steps + first) * inner];
    std::copy_n(from, (end - first) * inner, &stretch.all()[row * (end - first) * inner]);
  }
  return stretch;
}

/// Gives other values, of the same sign, to the steps outside [first, end).
void disturb_outside(const Batch& clip, int axis, Index first, Index end) {
  const Tensor values = clip.all();
  const Extents extents = values.around(axis);
  for (Index i = 0; i < values.size(); ++i) {
    const Index step = i / extents.inner % extents.size;
    if (step < first || step >= end) values[i] = 2 * values[i] + 1;
  }
}

int open_axis_of(const Spec& spec) {
  const auto found = std::ranges::find(spec.axes, any_length, &Axis::size);
  return found == spec.axes.end() ? -1 : static_cast<int>(found - spec.axes.begin());
}

/// A node on one long clip, and on stretches of it.
class Stretches {
 public:
  Stretches(const Trial& trial, const std::string& axis) : trial_(&trial), axis_(axis), tested_(trial, 1, axis) {
    tested_.fit();
    whole_inputs_ = tested_.inputs;
    whole_outputs_ = tested_.infer().call.outputs;
  }

  /// Output steps [first, end) need only the input that the node's reach names, as the engine cuts it.
  void check_reach(Index first, Index end) {
    const auto [hop, before, after] = tested_.prepared.locality;
    const Index first_needed = first * hop - before;
    const Index start = std::max<Index>(first_needed, 0) / hop * hop;
    const Index stop = end == output_steps() ? input_steps() : std::min(end * hop + after, input_steps());
    set_stretch(start, stop);
    for (std::size_t i = 0; i < whole_inputs_.size(); ++i)
      disturb_outside(tested_.inputs[i], input_axis(i), first_needed - start, stop - start);
    if (agrees(tested_.infer().call.outputs, start / hop, first, end)) return;
    throw Violation(fmt::format(
        "its output steps {} to {} differ in a block of a long file; it needs more of the {} axis than set_local "
        "declares (hop {}, before {}, after {})",
        first, end - 1, axis_, hop, before, after));
  }

  void check_state() {
    if (output_steps() != input_steps()) throw Violation("it has a state, but does not give one step for each step");
    std::vector<Buffer> states;
    Index first = 0;
    for (const Index end : {Index{1}, input_steps() / 3, input_steps()}) {
      set_stretch(first, end);
      const NodeUnderTest::Run run = tested_.infer(states);
      if (!agrees(run.call.outputs, first, first, end))
        throw Violation("its result differs if a file comes in stretches; its state does not carry all that it needs");
      states = run.call.states;
      first = end;
    }
  }

  Index output_steps() const { return whole_outputs_[0].all().dim(open_axis_of(tested_.prepared.outputs[0])); }

 private:
  int input_axis(std::size_t input) const { return trial_->inputs[input].position(axis_); }
  Index input_steps() const { return whole_inputs_[0].all().dim(input_axis(0)); }

  void set_stretch(Index first, Index end) {
    std::vector<Batch> inputs;
    for (std::size_t i = 0; i < whole_inputs_.size(); ++i)
      inputs.push_back(stretch_of(whole_inputs_[i], input_axis(i), first, end));
    tested_.set_inputs(inputs);
  }

  /// Whether `outputs`, which start at the whole clip's step `offset`, hold its steps [first, end).
  bool agrees(const std::vector<Batch>& outputs, Index offset, Index first, Index end) const {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const int axis = open_axis_of(tested_.prepared.outputs[i]);
      if (outputs[i].all().dim(axis) < end - offset) return false;
      const Doubles own = to_doubles(stretch_of(outputs[i], axis, first - offset, end - offset));
      const Doubles expected = to_doubles(stretch_of(whole_outputs_[i], axis, first, end));
      if (!is_close(own, expected, rounding_tolerance)) return false;
    }
    return true;
  }

  const Trial* trial_;
  std::string axis_;
  NodeUnderTest tested_;
  std::vector<Batch> whole_inputs_, whole_outputs_;
};

/// What the node declares if it is not told the axis's length; nothing if it needs to know that.
std::optional<PreparedNode> prepared_for_any_length(const Trial& trial, const std::string& axis) {
  std::vector<Spec> inputs = trial.inputs;
  for (Spec& spec : inputs) {
    if (spec.find(axis) < 0) return std::nullopt;
    spec.axis(axis).size = any_length;
  }
  try {
    return NodeInstance(*trial.node.type, trial.node.settings, trial.node.files).prepare(inputs, trial.classes);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void check_stretches(const Trial& trial) {
  constexpr Index blocks = 3;
  for (const std::string axis : {"time", "segment"}) {
    const std::optional<PreparedNode> prepared = prepared_for_any_length(trial, axis);
    if (!prepared || std::ranges::any_of(prepared->outputs, &Spec::has_fixed_size)) continue;
    const auto [hop, before, after] = prepared->locality;
    const bool has_state = prepared->state_bytes > 0 && axis == "time";
    if (hop < 1 && !has_state) continue;

    // The middle block lies clear of both ends, and no block is a whole number of vectors.
    const Index step = std::max<Index>(hop, 1);
    const Index block_steps = ceil_div(before + after, step) + 7;
    Trial longer = trial;
    for (Spec& spec : longer.inputs) spec.axis(axis).size = (blocks + 1) * block_steps * step + step / 2;
    Stretches stretches(longer, axis);
    if (has_state) return stretches.check_state();
    for (Index block = 0; block < blocks; ++block) {
      const Index end = block + 1 == blocks ? stretches.output_steps() : (block + 1) * block_steps;
      stretches.check_reach(block * block_steps, end);
    }
  }
}

}  // namespace sonoflow::check
