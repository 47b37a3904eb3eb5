#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/softmax.hpp"
#include "nodes/kernels/vector/transpose.hpp"
#include "nodes/tensor/axes.hpp"
#include "nodes/tensor/elementwise.hpp"

namespace sonoflow::nodes {

struct Softmax {
  static constexpr Info info{
      .name = "softmax",
      .summary =
          "Turns scores of [..., class] into probabilities, or those along another axis into weights that sum to 1."};

  bool log = false;
  std::string over = "class";

  void parameters(Parameters& p) {
    p.add("log", log, "Give their logarithms, which keep very small ones apart.");
    p.add("over", over, "Name of the axis.");
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    if (over == "class" && spec.find(over) < 0)
      fail("needs an input of [..., class], but got ", spec,
           "; give the dense before it units = \"classes\", or name another axis in over");
    axis_ = find_one_axis(spec, "over", over);
    // A softmax gives back the probabilities whose logarithms it gets.
    if (spec.axes[axis_].name == "class" && spec.quantity != "log_probability")
      warn_of_probabilities(setup, "softmax", spec);
    spec.quantity.clear();
    if (spec.axes[axis_].name == "class") spec.quantity = log ? "log_probability" : "probability";
    if (axis_ != open_axis(spec)) setup.set_local();
    setup.add_output(spec);
  }

  void forward(const Call& call) const {
    const auto normalize = log ? kernels::log_softmax : kernels::softmax;
    const Extents extents = call.input().around(axis_);
    if (extents.inner == 1) return normalize(call.input().data, extents, call.output().data);
    const Scratch<> rows = kernels::transposed_copy(call, call.input().data, extents);
    normalize(rows.get(), {extents.outer * extents.inner, extents.size}, rows.get());
    kernels::transpose(rows.get(), {extents.outer, extents.inner, extents.size}, call.output().data);
  }

  void backward(const Call& call) const {
    const auto gradient = log ? kernels::log_softmax_gradient : kernels::softmax_gradient;
    const Extents extents = call.input().around(axis_);
    if (extents.inner == 1)
      return gradient(call.output().data, call.output_gradient().data, extents, call.input_gradient().data);
    const Scratch<> rows = kernels::transposed_copy(call, call.output().data, extents);
    const Scratch<> slopes = kernels::transposed_copy(call, call.output_gradient().data, extents);
    gradient(rows.get(), slopes.get(), {extents.outer * extents.inner, extents.size}, slopes.get());
    kernels::transpose(slopes.get(), {extents.outer, extents.inner, extents.size}, call.input_gradient().data);
  }

 private:
  int axis_ = 0;
};

}  // namespace sonoflow::nodes
