#pragma once

#include <sonoflow/node.hpp>

#include "common/posterior.hpp"
#include "nodes/neural/gru_cell.hpp"

namespace sonoflow::nodes {

struct Sigmoid {
  static constexpr Info info{
      .name = "sigmoid",
      .summary = "Turns scores of [..., class] into each class's own probability, for sounds that may overlap."};

  static void prepare(Setup& setup) {
    setup.input().require_last({"class"});
    setup.set_local();
    setup.add_output({setup.input().axes, presence, setup.input().sample_rate});
  }

  static void forward(const Call& call) {
    kernels::sigmoid(call.input().data, call.output().data, call.input().size());
  }

  static void backward(const Call& call) {
    const Tensor y = call.output();
    for (Index i = 0; i < y.size(); ++i) call.input_gradient()[i] = call.output_gradient()[i] * y[i] * (1 - y[i]);
  }
};

}  // namespace sonoflow::nodes
