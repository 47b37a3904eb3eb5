#pragma once

#include <sonoflow/node.hpp>

namespace sonoflow::nodes {

struct Reshape {
  static constexpr Info info{
      .name = "reshape",
      .summary = "Renames an axis, joins neighbouring axes into one, or splits one. No value moves."};

  std::string from;
  std::string to;
  std::vector<Index> sizes;

  void parameters(Parameters& p) {
    p.add("from", from, "Names of the axes to replace, in their order, with spaces between them.").required();
    p.add("to", to, "Names of the axes that take their place.").required();
    p.add("sizes", sizes, "Of the new axes after the first, which takes what is left.").range(1, 1 << 24);
  }

  void prepare(Setup& setup);
  Index output_length(Index length) const { return length * growth_; }

  static void forward(const Call& call) { std::copy_n(call.input().data, call.input().size(), call.output().data); }

  static void backward(const Call& call) {
    std::copy_n(call.output_gradient().data, call.input().size(), call.input_gradient().data);
  }

 private:
  /// In place of the input's axes [first, end).
  std::vector<Axis> new_axes(const Spec& input, int first, int end);

  Index growth_ = 1;  // of the axis of any length
};

}  // namespace sonoflow::nodes
