#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/pointwise.hpp"

namespace sonoflow::nodes {

struct MeanPool {
  static constexpr Info info{.name = "mean_pool",
                             .summary = "The mean over time: [..., time, feature] becomes [..., feature]."};

  static void prepare(Setup& setup) {
    Spec spec = setup.input();
    spec.require_last({"time", "feature"});
    setup.set_macs(spec.size());
    spec.axes.erase(spec.axes.end() - 2);
    setup.set_local();
    setup.add_output(spec);
  }

  static void forward(const Call& call) {
    const auto [rows, frames, features] = call.input().around(-2);
    std::fill_n(call.output().data, rows * features, 0.0F);
    for (Index row = 0; row < rows; ++row) {
      kernels::add_rows(&call.input()[row * frames * features], frames, features, 1 / static_cast<float>(frames),
                        &call.output()[row * features]);
    }
  }

  static void backward(const Call& call) {
    const auto [rows, frames, features] = call.input().around(-2);
    std::fill_n(call.input_gradient().data, rows * frames * features, 0.0F);
    for (Index frame = 0; frame < rows * frames; ++frame) {
      kernels::add_scaled(&call.output_gradient()[frame / frames * features], 1 / static_cast<float>(frames),
                          &call.input_gradient()[frame * features], features);
    }
  }
};

}  // namespace sonoflow::nodes
