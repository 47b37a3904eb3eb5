#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/product/linear.hpp"
#include "nodes/kernels/vector/curve.hpp"
#include "nodes/neural/separate_clips.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

struct Highway {
  static constexpr Info info{
      .name = "highway",
      .summary = "A highway layer on [..., feature]: T (W x + b) + (1 - T) x, with the gate T = sigmoid(W' x + b').",
      .traits = SONO_WHOLE_BATCH};

  void prepare(Setup& setup) {
    const Spec& input = setup.input();
    if (!ends_with_features(input)) {
      if (input.find("time") >= 0) require_frames(input);  // for its advice
      require_last_axes(input, "feature", "add a flatten");
    }
    width_ = setup.input().axes.back().size;
    layer_ = {width_, 2 * width_};  // the gate's sums, then the transform's
    setup.add_weight("weights", {width_, 2 * width_});
    setup.add_weight("bias", {2 * width_});
    setup.set_macs(setup.input().size() * 2 * width_);
    setup.set_local();
    setup.add_output({setup.input().axes, "", setup.input().sample_rate});
  }

  void initialize(Weights weights, Random& random) const {
    random.fill_truncated_normal(weights[0], 2 * width_ * width_, 0.02);
    std::fill_n(weights[1], width_, -1.0F);  // mostly carry, at first
  }

  void forward(const Call& call) const {
    const Tensor x = call.input(), y = call.output();
    float* sums = call.keep(2 * x.size());
    apply_linear(call, layer_, call.weight(1), sums);
    for (Index row = 0; row < x.size(); row += width_) {
      float* gate = sums + 2 * row;
      kernels::sigmoid(gate, gate, width_);
      for (Index i = 0; i < width_; ++i) y[row + i] = x[row + i] + gate[i] * (gate[width_ + i] - x[row + i]);
    }
  }

  void backward(const Call& call) const {
    const Tensor x = call.input(), slope = call.output_gradient(), wanted = call.input_gradient();
    const float* kept = call.keep(2 * x.size());
    const auto sums = call.scratch(2 * x.size());
    for (Index row = 0; row < x.size(); row += width_) {
      for (Index i = 0; i < width_; ++i) {
        const Index at = 2 * row + i;
        sums[at + width_] = slope[row + i] * kept[at];
        sums[at] = sums[at + width_] * (1 - kept[at]) * (kept[at + width_] - x[row + i]);
      }
    }
    layer_.backward(call, x.size() / width_, x.data, call.weight(0), sums.get(),
                    {wanted.data, call.weight_gradient(0), call.weight_gradient(1)});
    if (!wanted) return;
    for (Index row = 0; row < x.size(); row += width_) {
      for (Index i = 0; i < width_; ++i) wanted[row + i] += slope[row + i] * (1 - kept[2 * row + i]);
    }
  }

 private:
  Index width_ = 0;
  kernels::Linear layer_{};
};

}  // namespace sonoflow::nodes
