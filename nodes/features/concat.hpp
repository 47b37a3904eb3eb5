#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/feature_names.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

struct Concat {
  static constexpr Info info{
      .name = "concat", .summary = "Joins its inputs along one axis. Their other axes must agree.", .max_inputs = 64};

  std::string axis = "feature";

  void parameters(Parameters& p) { p.add("axis", axis, "Name of the axis."); }

  void prepare(Setup& setup) {
    Spec joined = setup.input();
    position_ = find_one_axis(joined, "axis", axis);
    open_axis_ = open_axis(joined);
    joined.axes[position_] = {axis, 0};
    for (const Spec& input : setup.inputs()) {
      const auto agree = [&](const Axis& a, const Axis& b) {
        return a.name == b.name && (a.name == axis || a.size == b.size);
      };
      if (!std::ranges::equal(input.axes, joined.axes, agree)) {
        Spec resized = input;
        if (resized.find(axis) >= 0) resized.axis(axis) = setup.input().axis(axis);
        fail("cannot join ", setup.input(), " and ", input, " along ", axis, ": ",
             why_not_alike(setup.input(), resized));
      }
      joined.axes[position_].size += input.count(position_, position_ + 1);
      if (input.quantity != joined.quantity) joined.quantity.clear();
    }
    if (axis == "feature" && joined.quantity.empty()) joined.quantity = kernels::joined_quantity(setup.inputs());
    if (axis == "time" || axis == "segment") {
      joined.axes[position_].step = setup.input().axis(axis).step;
      joined.axes[position_].origin = setup.input().axis(axis).origin;
    }
    setup.set_local();
    setup.add_output(joined);
  }

  void forward(const Call& call) const {
    for (int i = 1; i < call.input_count(); ++i)
      require_same_length(call.input(), open_axis_, call.input(i), open_axis_);
    for_each_run(call, [&](int input, Index from, Index to, Index count) {
      std::copy_n(&call.input(input)[from], count, &call.output()[to]);
    });
  }

  void backward(const Call& call) const {
    for_each_run(call, [&](int input, Index from, Index to, Index count) {
      if (call.input_gradient(input))
        std::copy_n(&call.output_gradient()[to], count, &call.input_gradient(input)[from]);
    });
  }

 private:
  /// Calls body(input, position in it, position in the output, count).
  template <class Body>
  void for_each_run(const Call& call, const Body& body) const {
    const Extents joined = call.output().around(position_);
    Index offset = 0;
    for (int input = 0; input < call.input_count(); ++input) {
      const Index run = call.input(input).dim(position_) * joined.inner;
      for (Index i = 0; i < joined.outer; ++i) body(input, i * run, i * joined.size * joined.inner + offset, run);
      offset += run;
    }
  }

  int position_ = 0;
  int open_axis_ = -1;
};

}  // namespace sonoflow::nodes
