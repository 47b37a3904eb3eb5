// One node, loaded from its plugin and given seeded inputs and weights.
#pragma once

#include <sonoflow/random.hpp>

#include "engine/runtime/network.hpp"
#include "engine/runtime/node_call.hpp"
#include "tests/nodes/cases.hpp"

namespace sonoflow::testing {

/// `settings` is the inside of a TOML inline table.
GraphNode make_node(const std::string& type, const std::string& settings);

Doubles to_doubles(const float* values, Index count);
Doubles to_doubles(const Batch& batch);

class Subject {
 public:
  /// The node is not told in advance the length of the inputs' `open_axis`.
  Subject(const std::string& type, const std::string& settings, const std::vector<Spec>& specs, Index clips = 3,
          const std::string& open_axis = "");

  /// Works on its own copy of the weights, since training may change the state among them.
  struct Run {
    NodeCall call;
    std::vector<Buffer> weights;
  };
  Run forward(bool training, int calibration_batch = 0) const;

  /// Of the inputs, then of the weights; empty for state and for what is not wanted.
  std::vector<Doubles> backward(Run& run, const Batch& output_gradient, bool inputs_wanted = true,
                                bool weights_wanted = true) const;

  void fit();
  Batch random_like(const Batch& batch);
  Given given(bool training, const Batch& actual) const;

  GraphNode node;
  Instance instance;
  Prepared prepared;
  std::vector<Batch> inputs;
  std::vector<Buffer> weights;
  Batch targets;

 private:
  std::vector<Spec> specs_;
  Random random_{7};
  Index length_ = 0;
};

}  // namespace sonoflow::testing
