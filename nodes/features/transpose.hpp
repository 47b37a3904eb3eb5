#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/transpose.hpp"

namespace sonoflow::nodes {

struct Transpose {
  static constexpr Info info{.name = "transpose", .summary = "Swaps the last two axes."};

  static void prepare(Setup& setup) {
    Spec spec = setup.input();
    if (spec.rank() < 2) fail("needs two axes or more, but got ", spec);
    std::swap(spec.axes[spec.rank() - 2], spec.axes.back());
    setup.set_local();
    setup.add_output(spec);
  }

  static void forward(const Call& call) {
    kernels::transpose(call.input().data, call.input().around(-2), call.output().data);
  }

  static void backward(const Call& call) {
    kernels::transpose(call.output_gradient().data, call.output().around(-2), call.input_gradient().data);
  }
};

}  // namespace sonoflow::nodes
