// One node, loaded from its plugin and given seeded inputs and weights.
#pragma once

#include <sonoflow/random.hpp>

#include "engine/runtime/network.hpp"
#include "engine/runtime/node_call.hpp"

namespace sonoflow::check {

/// A node has broken a rule of the plugin interface.
struct Violation : Error {
  using Error::Error;
};

using Doubles = std::vector<double>;

Doubles to_doubles(const float* values, Index count);
Doubles to_doubles(const Batch& batch);
/// One after another.
Doubles to_doubles(const std::vector<Batch>& batches);

/// A node with one kind of input.
struct Trial {
  GraphNode node;
  std::vector<Spec> inputs;
  Index classes = 5;
  /// Moves the weights far from their start, past zero and past their constraints, rather than a little.
  bool rough_weights = false;
  /// Prepares a random node as for training steps, where its outputs may have other shapes.
  bool training_shapes = false;
};

/// All that decides a call's output. Tensors hold all clips, one after another.
struct Given {
  Index clips = 0;
  std::vector<Doubles> inputs, weights;
  Doubles targets;
  bool training = false;
  Doubles actual;  // the node's own output, only to learn which values dropout chose

  const Doubles& x() const { return inputs[0]; }
};

class NodeUnderTest {
 public:
  /// The node is not told in advance the length of the inputs' `open_axis`.
  explicit NodeUnderTest(const Trial& trial, Index clips = 3, const std::string& open_axis = "");

  /// Works on its own copy of the weights, since training may change the state among them.
  struct Run {
    NodeCall call;
    std::vector<Buffer> weights;
    std::shared_ptr<const void> bound;
  };
  /// What the node does not write of its outputs is NaN. It throws a Violation if the node writes outside its memory.
  Run forward(bool training, int calibration_batch = 0) const;
  /// The same, as `sonoflow run` calls a node: with its weights bound, and with the `states` that an earlier stretch
  /// of the clips left, if any.
  Run infer(std::vector<Buffer> states = {}) const;

  /// What `backward` is asked for.
  struct Wanted {
    bool inputs = true, weights = true;
    float sum_so_far = 0;  // what each weight's gradient holds beforehand
  };
  /// Of the inputs, then of the weights; empty for state and for what is not wanted.
  std::vector<Doubles> backward(Run& run, const std::vector<Batch>& output_gradients, Wanted wanted) const;
  std::vector<Doubles> backward(Run& run, const std::vector<Batch>& output_gradients) const {
    return backward(run, output_gradients, Wanted());
  }

  /// If it is a fitted node, fits it to the inputs.
  void fit();
  std::vector<Batch> random_like(const std::vector<Batch>& batches);
  Given given(bool training, const std::vector<Batch>& actual) const;
  /// Takes over inputs and weights of the same sizes.
  void assign(const Given& values);

  /// Takes over the inputs, of which the `open_axis` may have any length.
  void set_inputs(std::vector<Batch> values);

  NodeInstance instance;
  PreparedNode prepared;
  std::vector<Batch> inputs;
  std::vector<Buffer> weights;
  Batch targets;  // for each frame, if the node takes those

 private:
  Run begin_run() const;
  Batch blank_output_targets() const;
  void finish_forward(Run& run) const;

  std::vector<Spec> specs_;
  std::string open_axis_;
  Random random_{7};
  Index length_ = 0;  // of the outputs, along the open axis
};

/// Whether its values cannot be negative.
bool is_positive(const Spec& spec);

}  // namespace sonoflow::check
