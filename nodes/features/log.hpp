#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/pointwise.hpp"

namespace sonoflow::nodes {

struct Log {
  static constexpr Info info{.name = "log", .summary = "The natural logarithm: ln(max(x + offset, floor))."};

  double floor = 1e-10;
  double offset = 0;

  void parameters(Parameters& p) {
    p.add("floor", floor, "Smaller values count as this, so that silence stays finite.").range(1e-37, 1e37);
    p.add("offset", offset, "Added first.").range(0, 1e37);
  }

  void prepare(Setup& setup) {
    log_ = {static_cast<float>(floor), static_cast<float>(offset)};
    setup.set_local();
    setup.add_output({setup.input().axes, "log", setup.input().sample_rate});
  }

  void forward(const Call& call) const { log_.apply(call.input().data, call.output().data, call.input().size()); }

  void backward(const Call& call) const {
    log_.gradient(call.input().data, call.output_gradient().data, call.input_gradient().data, call.input().size());
  }

 protected:
  kernels::Logarithm log_{};
};

}  // namespace sonoflow::nodes
