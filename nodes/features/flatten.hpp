#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/feature_axes.hpp"
#include "nodes/kernels/vector/transpose.hpp"

namespace sonoflow::nodes {

struct Flatten {
  static constexpr Info info{.name = "flatten",
                             .summary =
                                 "Joins the axes other than time and segment into one last axis: "
                                 "[channel, frequency, time] becomes [time, feature]."};

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    features_ = kernels::FeatureAxes(spec);
    spec.axes.erase(spec.axes.begin() + features_.first, spec.axes.begin() + features_.last);
    spec.axes.push_back({"feature", features_.count});
    setup.set_local();
    setup.add_output(spec);
  }

  void forward(const Call& call) const {
    kernels::transpose(call.input().data, features_.of(call.input()), call.output().data);
  }

  void backward(const Call& call) const {
    const auto [outer, features, steps] = features_.of(call.input());
    kernels::transpose(call.output_gradient().data, {outer, steps, features}, call.input_gradient().data);
  }

 private:
  kernels::FeatureAxes features_;
};

}  // namespace sonoflow::nodes
