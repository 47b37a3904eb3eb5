#pragma once

#include <numeric>
#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/transpose.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

struct Transpose {
  static constexpr Info info{.name = "transpose",
                             .summary = "Swaps the last two axes, or puts all axes in a given order."};

  std::string order;

  void parameters(Parameters& p) {
    p.add("order", order, "Names of all axes, with spaces between them. Empty: swap the last two.");
  }

  void prepare(Setup& setup) {
    const Spec& input = setup.input();
    if (input.rank() < 2) fail("needs two axes or more, but got ", input);
    if (order.empty()) {
      sources_.resize(input.rank());
      std::iota(sources_.begin(), sources_.end(), 0);
      std::swap(sources_[input.rank() - 2], sources_.back());
    } else {
      sources_ = find_axes(input, "order", order);
      if (std::ssize(sources_) != input.rank()) fail("order = \"", order, "\" must name every axis of ", input);
    }
    Spec spec = input;
    destinations_.resize(input.rank());
    for (int axis = 0; axis < input.rank(); ++axis) {
      spec.axes[axis] = input.axes[sources_[axis]];
      destinations_[sources_[axis]] = axis;
    }
    setup.set_local();
    setup.add_output(spec);
  }

  void forward(const Call& call) const { kernels::reorder_axes(call, call.input(), sources_, call.output().data); }

  void backward(const Call& call) const {
    kernels::reorder_axes(call, call.output_gradient(), destinations_, call.input_gradient().data);
  }

 private:
  std::vector<int> sources_;       // of each of the output's axes
  std::vector<int> destinations_;  // of each of the input's
};

}  // namespace sonoflow::nodes
