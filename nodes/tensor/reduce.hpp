#pragma once

#include <sonoflow/node.hpp>

#include "common/posterior.hpp"
#include "nodes/kernels/vector/reduction.hpp"
#include "nodes/tensor/axes.hpp"
#include "nodes/tensor/elementwise.hpp"

namespace sonoflow::nodes {

struct Reduce {
  static constexpr Info info{
      .name = "reduce",
      .summary = "A statistic over some axes, which it removes: over time, [time, feature] becomes [feature]."};

  std::string over = "time";
  std::string by = "mean";
  std::string quantity = "auto";

  void parameters(Parameters& p) {
    p.add("over", over, "Names of the axes, with spaces between them.");
    p.add("by", by, "The variance and the deviation divide by the number of values. rms: the root of the mean square.")
        .words(statistic_names);
    add_quantity(p, quantity);
  }

  void prepare(Setup& setup) {
    const Spec& input = setup.input();
    const std::vector<std::string> names = split_names(statistic_names);
    statistic_ = static_cast<kernels::Statistic>(std::ranges::find(names, by) - names.begin());
    kept_.set();
    for (const int axis : find_axes(input, "over", over)) kept_.reset(axis);
    Spec spec{{}, chosen_quantity(quantity, quantity_from(input.quantity)), input.sample_rate};
    for (int axis = 0; axis < input.rank(); ++axis) {
      if (kept_[axis]) spec.axes.push_back(input.axes[axis]);
    }
    setup.set_macs(input.size());
    setup.set_local();
    setup.add_output(spec);
  }

  void forward(const Call& call) const {
    kernels::Reduction(call, call.input(), kept_).compute(statistic_, call.output().data);
  }

  void backward(const Call& call) const {
    kernels::Reduction(call, call.input(), kept_)
        .gradient(statistic_, call.output().data, call.output_gradient().data, call.input_gradient().data);
  }

 private:
  /// In the order of kernels::Statistic.
  static constexpr const char* statistic_names = "mean sum max min variance deviation rms";

  std::string quantity_from(const std::string& given) const {
    if (by == "mean") return given;
    if (by == "max" || by == "min") return given == presence ? given : quantity_of_multiple(given);
    if (by == "sum") return quantity_of_multiple(given);
    return by == "rms" && (given == "samples" || given == "magnitude") ? "magnitude" : "";
  }

  kernels::Statistic statistic_ = kernels::Statistic::mean;
  kernels::AxisSet kept_;
};

}  // namespace sonoflow::nodes
