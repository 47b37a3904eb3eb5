#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

struct StackFrames {
  static constexpr Info info{
      .name = "stack_frames",
      .summary = "Joins each frame of [..., time, feature] with its neighbours. Edge frames are repeated.",
      .traits = SONO_RANDOM};

  Index reach = 2;
  Index draw = 0;

  void parameters(Parameters& p) {
    p.add("reach", reach, "Neighbours on each side.").unit("frames").range(0, 100);
    p.add("draw", draw,
          "In training, give only this many frames, at random, so that a batch mixes many clips; 0 for all.")
        .unit("frames")
        .range(0, 65536);
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    require_frames(spec);
    draws_ = setup.training() && draw > 0;
    if (draws_) spec.axis("time") = {"time", draw};
    spec.axes.back() = {"feature", spec.axes.back().size * (2 * reach + 1)};
    setup.set_local("time", 1, reach, reach);
    setup.add_output(spec);
  }

  void forward(const Call& call) const {
    const Tensor in = call.input(), out = call.output();
    for_each_copy(call, [&](Index from, Index to, Index count) { std::copy_n(&in[from], count, &out[to]); });
  }

  void backward(const Call& call) const {
    const Tensor in = call.input_gradient(), out = call.output_gradient();
    std::fill_n(in.data, in.size(), 0.0F);
    for_each_copy(call, [&](Index from, Index to, Index count) { kernels::add_scaled(&out[to], 1, &in[from], count); });
  }

 private:
  /// Calls body(input position, output position, count).
  template <class Body>
  void for_each_copy(const Call& call, const Body& body) const {
    const auto [rows, frames, features] = call.input().around(-2);
    Random random(call.random_key());
    for (Index row = 0, to = 0; row < rows; ++row) {
      for (Index t = 0; t < call.output().dim(-2); ++t) {
        const Index centre = draws_ ? random.below(frames) : t;
        for (Index k = -reach; k <= reach; ++k, to += features)
          body((row * frames + std::clamp<Index>(centre + k, 0, frames - 1)) * features, to, features);
      }
    }
  }

  bool draws_ = false;
};

}  // namespace sonoflow::nodes
