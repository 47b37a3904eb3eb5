#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/pointwise.hpp"

namespace sonoflow::nodes {

struct Relu {
  static constexpr Info info{.name = "relu", .summary = "max(x, 0)."};

  static void prepare(Setup& setup) {
    setup.set_local();
    setup.add_output(setup.input());
  }

  static void forward(const Call& call) {
    kernels::pass_positive(call.input().data, call.input().data, call.output().data, call.input().size());
  }

  static void backward(const Call& call) {
    kernels::pass_positive(call.input().data, call.output_gradient().data, call.input_gradient().data,
                           call.input().size());
  }
};

}  // namespace sonoflow::nodes
