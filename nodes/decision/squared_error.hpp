#pragma once

#include <array>

#include "common/posterior.hpp"
#include "nodes/decision/target_moments.hpp"
#include "nodes/kernels/vector/curve.hpp"
#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

struct SquaredError {
  static constexpr Info info{
      .name = "squared_error",
      .summary =
          "The mean squared difference between two inputs of one shape, but for axes of size 1. Given one input, from "
          "a rescale, it compares "
          "that with the data's numbers, and divides by their variance; so always answering their mean scores 1.",
      .role = SONO_LOSS,
      .traits = SONO_NUMBERS | SONO_COMPARES,
      .max_inputs = 2};

  void prepare(Setup& setup) {
    const Spec& input = setup.input();
    if (setup.inputs().size() == 2) {
      const std::string cause = why_not_alike(input, setup.input(1));
      if (!cause.empty()) fail("cannot compare ", input, " with ", setup.input(1), ": ", cause);
      open_axes_ = {open_axis(input), open_axis(setup.input(1))};
    } else {
      if (input.quantity != number_quantity) fail("needs numbers in the data's unit; add a rescale after ", input);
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
    const Index size = call.input().size();
    double sum = 0;
    if (call.input_count() == 2) {
      require_same_length(call.input(0), open_axes_[0], call.input(1), open_axes_[1]);
      sum = sum_of_squared_differences(call);
    } else {
      for (Index i = 0; i < size; ++i) sum += std::pow(error_from_target(call, i), 2);
    }
    call.output()[0] = static_cast<float>(sum / static_cast<double>(size));
  }

  void backward(const Call& call) const {
    const Index size = call.input().size();
    const double share = 2.0 * call.output_gradient()[0] / static_cast<double>(size);
    if (call.input_count() == 1) {
      const Tensor gradient = call.input_gradient();
      for (Index i = 0; i < size; ++i)
        gradient[i] = static_cast<float>(share * error_from_target(call, i) / call.weight()[i % columns_]);
      return;
    }
    for (int input = 0; input < 2; ++input) {
      const Tensor gradient = call.input_gradient(input);
      if (!gradient) continue;
      subtract(call.input(input).data, call.input(1 - input).data, size, gradient.data);
      kernels::scale_and_shift(gradient.data, static_cast<float>(share), 0, gradient.data, size);
    }
  }

 private:
  static void subtract(const float* a, float* b, Index count, float* out) {
    kernels::combine(kernels::Operation::subtract, {0, 1, count}, a, {.data = b, .row_step = 0, .has_columns = true},
                     out);
  }

  static double sum_of_squared_differences(const Call& call) {
    const Tensor a = call.input(0), b = call.input(1);
    const auto errors = call.scratch(kernels::largest_tile);
    double sum = 0;
    for (Index first = 0; first < a.size(); first += kernels::largest_tile) {
      const Index count = std::min(kernels::largest_tile, a.size() - first);
      subtract(&a[first], &b[first], count, errors.get());
      kernels::multiply(errors.get(), errors.get(), errors.get(), count);
      float part = 0;
      kernels::accumulate(kernels::Operation::add, {0, 1, count}, errors.get(),
                          {.data = &part, .row_step = 0, .has_columns = false});
      sum += part;
    }
    return sum;
  }

  /// In standard deviations of the targets; 0 where the target is unknown.
  double error_from_target(const Call& call, Index position) const {
    const double target = call.targets()[position % columns_];
    return std::isnan(target) ? 0 : (call.input()[position] - target) / call.weight()[position % columns_];
  }

  std::array<int, 2> open_axes_{};
  Index columns_ = 0;  // of the targets
};

}  // namespace sonoflow::nodes
