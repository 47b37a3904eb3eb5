#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/pointwise.hpp"

namespace sonoflow::nodes {

/// Dropout on one piece of a call's data, or of its gradient. Outside training it copies.
inline void drop(const Call& call, double rate, Index piece, const float* values, Index count, float* out) {
  kernels::dropout(values, out, count, call.training() ? rate : 0, derive_key(call.random_key(), piece));
}

struct Dropout {
  static constexpr Info info{.name = "dropout",
                             .summary = "In training, zeroes values at random and scales the rest to keep the mean.",
                             .traits = SONO_RANDOM};

  double rate = 0.5;

  void parameters(Parameters& p) { p.add("rate", rate, "Share of the values to zero.").range(0, 0.99); }

  static void prepare(Setup& setup) {
    setup.set_local();
    setup.add_output(setup.input());
  }

  void forward(const Call& call) const {
    drop(call, rate, 0, call.input().data, call.input().size(), call.output().data);
  }

  void backward(const Call& call) const {
    drop(call, rate, 0, call.output_gradient().data, call.input().size(), call.input_gradient().data);
  }
};

}  // namespace sonoflow::nodes
