#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

struct Upsample {
  static constexpr Info info{
      .name = "upsample",
      .summary =
          "Repeats each entry along some axes, as PyTorch's Upsample does by default. The copies of a step share its "
          "time evenly."};

  std::string over = "time";
  std::vector<Index> factor{2};

  void parameters(Parameters& p) {
    p.add("over", over, "Names of the axes, with spaces between them.");
    p.add("factor", factor, "Copies of each entry: one number, or one for each of those axes.").range(1, most_copies);
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    const std::vector<int> axes = find_axes(spec, "over", over);
    const std::vector<Index> factors = one_for_each_axis("factor", factor, axes.size());
    Index copies = 1;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      Axis& axis = spec.axes[axes[i]];
      if (axis.name == "class") fail("cannot repeat the classes of ", spec, "; rename them with a reshape");
      copies *= factors[i];
      if (copies > most_copies) fail("factor asks for more than ", most_copies, " copies of each value");
      if (axis.size == any_length) open_factor_ = factors[i];
      repeat(axis, factors[i]);
      factors_.resize(std::max<std::size_t>(factors_.size(), axes[i] + 1), 1);
      factors_[axes[i]] = factors[i];
    }
    if (open_factor_ == 1) setup.set_local();
    setup.add_output(spec);
  }

  Index output_length(Index length) const { return length * open_factor_; }

  void forward(const Call& call) const {
    for_each_run(
        call, [&](Index from, Index to, Index count) { std::copy_n(&call.input()[from], count, &call.output()[to]); });
  }

  void backward(const Call& call) const {
    const Tensor gradient = call.input_gradient();
    std::fill_n(gradient.data, gradient.size(), 0.0F);
    for_each_run(call, [&](Index from, Index to, Index count) {
      kernels::add_scaled(&call.output_gradient()[to], 1, &gradient[from], count);
    });
  }

 private:
  static constexpr Index most_copies = 1 << 16;

  static void repeat(Axis& axis, Index copies) {
    list_frequencies(axis);
    std::vector<double> centres;
    for (const double centre : axis.centres) centres.insert(centres.end(), copies, centre);
    axis.centres = centres;
    axis.step /= static_cast<double>(copies);
    if (axis.size != any_length) axis.size *= copies;
  }

  /// Calls body(position in the input, position in the output, count), in the order of the output.
  template <class Body>
  void for_each_run(const Call& call, const Body& body) const {
    const Tensor input = call.input(), output = call.output();
    const int last = static_cast<int>(factors_.size()) - 1;
    const Extents runs = output.around(last);
    for (Index row = 0; row < runs.outer; ++row) {
      Index rest = row, source = 0, stride = input.dim(last);  // the last two count runs of the input
      for (int axis = last - 1; axis >= 0; --axis) {
        source += rest % output.dim(axis) / factors_[axis] * stride;
        rest /= output.dim(axis);
        stride *= input.dim(axis);
      }
      source += rest * stride;  // the rest is the clip
      for (Index entry = 0; entry < runs.size; ++entry)
        body((source + entry / factors_[last]) * runs.inner, (row * runs.size + entry) * runs.inner, runs.inner);
    }
  }

  std::vector<Index> factors_;  // for each axis up to the last that is repeated
  Index open_factor_ = 1;       // along the axis of any length
};

}  // namespace sonoflow::nodes
