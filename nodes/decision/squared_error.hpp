#pragma once

#include "common/posterior.hpp"
#include "nodes/decision/target_moments.hpp"

namespace sonoflow::nodes {

struct SquaredError {
  static constexpr Info info{
      .name = "squared_error",
      .summary =
          "The mean squared difference between two inputs of one shape. Given one input, from a rescale, it compares "
          "that with the data's numbers, and divides by their variance; so always answering their mean scores 1.",
      .role = SONO_LOSS,
      .traits = SONO_NUMBERS | SONO_COMPARES,
      .max_inputs = 2};

  void prepare(Setup& setup) {
    const Spec& input = setup.input();
    if (setup.inputs().size() == 2) {
      if (message(input) != message(setup.input(1))) fail("cannot compare ", input, " with ", setup.input(1));
    } else {
      if (input.quantity != number_quantity) fail("needs numbers in the data's unit; add a rescale before it");
      TargetMoments::prepare(setup);
      columns_ = setup.class_count();
      setup.add_weight("deviation", {columns_}, SONO_STATE);
    }
    setup.add_output({{}, "loss", input.sample_rate});
  }

  static void observe(const Call& call, double* sums) { TargetMoments::observe(call, sums); }

  void fit(const double* sums, Weights weights) const {
    for (Index column = 0; column < columns_; ++column)
      weights[0][column] = static_cast<float>(TargetMoments(sums, column).deviation);
  }

  void forward(const Call& call) const {
    double sum = 0;
    for_each_error(call, [&](Index /*position*/, double error, double /*unit*/) { sum += error * error; });
    call.output()[0] = static_cast<float>(sum / static_cast<double>(call.input().size()));
  }

  void backward(const Call& call) const {
    const double share = 2.0 * call.output_gradient()[0] / static_cast<double>(call.input().size());
    for (int input = 0; input < call.input_count(); ++input) {
      const Tensor gradient = call.input_gradient(input);
      if (!gradient) continue;
      const double factor = input == 0 ? share : -share;
      for_each_error(call, [&](Index position, double error, double unit) {
        gradient[position] = static_cast<float>(factor * error / unit);
      });
    }
  }

 private:
  /// Calls body(position, error, the unit that the error is in). The error is 0 where the target is unknown.
  template <class Body>
  void for_each_error(const Call& call, const Body& body) const {
    const Tensor values = call.input();
    const Index size = values.size();
    if (call.input_count() == 2) {
      const Tensor others = call.input(1);
      for (Index i = 0; i < size; ++i) body(i, double{values[i]} - others[i], 1.0);
      return;
    }
    for (Index i = 0; i < size; ++i) {
      const double target = call.targets()[i % columns_], deviation = call.weight()[i % columns_];
      body(i, std::isnan(target) ? 0 : (values[i] - target) / deviation, deviation);
    }
  }

  Index columns_ = 0;  // of the targets
};

}  // namespace sonoflow::nodes
