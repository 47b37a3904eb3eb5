#pragma once

#include "common/posterior.hpp"
#include "nodes/decision/target_moments.hpp"

namespace sonoflow::nodes {

struct Rescale {
  static constexpr Info info{
      .name = "rescale",
      .summary =
          "Turns scores into numbers in the data's own unit: a score of 0 is the mean of the numbers in the training "
          "data, and 1 is a standard deviation more. It ends a regression, as a softmax ends a classifier."};

  void prepare(Setup& setup) {
    TargetMoments::prepare(setup);
    columns_ = setup.class_count();
    setup.add_weight("mean", {columns_}, SONO_STATE);
    setup.add_weight("deviation", {columns_}, SONO_STATE);
    Spec spec = setup.input();
    spec.axes.back() = {"class", columns_};
    spec.quantity = number_quantity;
    setup.set_local();
    setup.add_output(spec);
  }

  static void observe(const Call& call, double* sums) { TargetMoments::observe(call, sums); }

  void fit(const double* sums, Weights weights) const {
    for (Index column = 0; column < columns_; ++column) {
      const TargetMoments moments(sums, column);
      weights[0][column] = static_cast<float>(moments.mean);
      weights[1][column] = static_cast<float>(moments.deviation);
    }
  }

  void forward(const Call& call) const {
    const float *mean = call.weight(0), *deviation = call.weight(1);
    const Tensor in = call.input(), out = call.output();
    const Index size = in.size();
    for (Index i = 0; i < size; ++i) out[i] = mean[i % columns_] + deviation[i % columns_] * in[i];
  }

  void backward(const Call& call) const {
    const float* deviation = call.weight(1);
    const Tensor in = call.input_gradient(), out = call.output_gradient();
    const Index size = in.size();
    for (Index i = 0; i < size; ++i) in[i] = deviation[i % columns_] * out[i];
  }

 private:
  Index columns_ = 0;
};

}  // namespace sonoflow::nodes
