#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/row_norm.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

struct LayerNorm {
  static constexpr Info info{.name = "layer_norm",
                             .summary =
                                 "Gives the last axis a mean of 0 and a variance of 1, frame by frame, and then a "
                                 "learned scale and shift for each entry."};

  double epsilon = 1e-5;

  void parameters(Parameters& p) { p.add("epsilon", epsilon, "Added to the variance.").range(1e-12, 1); }

  void prepare(Setup& setup) {
    const Spec& input = setup.input();
    width_ = feature_count(input);
    setup.add_weight("scale", {width_});
    setup.add_weight("shift", {width_});
    setup.set_macs(input.size());
    setup.set_local();
    setup.add_output({input.axes, "", input.sample_rate});
  }

  void initialize(Weights weights, Random& /*random*/) const { std::fill_n(weights[0], width_, 1.0F); }

  void forward(const Call& call) const {
    rows_of(call).forward(call.input().data, call.weight(0), call.weight(1), call.output().data);
  }

  void backward(const Call& call) const {
    rows_of(call).backward(call.input().data, call.weight(0), call.output_gradient().data,
                           {call.input_gradient().data, call.weight_gradient(0), call.weight_gradient(1)});
  }

 private:
  kernels::RowNorm rows_of(const Call& call) const {
    return {.rows = call.input().size() / width_, .width = width_, .epsilon = static_cast<float>(epsilon)};
  }

  Index width_ = 0;
};

}  // namespace sonoflow::nodes
