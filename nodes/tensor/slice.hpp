#pragma once

#include <sonoflow/node.hpp>

#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

struct Slice {
  static constexpr Info info{.name = "slice",
                             .summary = "Keeps a stretch of one axis. Its entries keep their times or frequencies."};

  std::string over = "time";
  Index start = 0;
  NumberOr<Index> end{"all"};

  void parameters(Parameters& p) {
    constexpr double most = 1 << 30;
    p.add("over", over, "Name of the axis.");
    p.add("start", start, "The first entry to keep, from 0. A negative number counts from the end.").range(-most, most);
    p.add("end", end, "The entry after the last to keep, likewise.").range(-most, most).words("all");
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    axis_ = find_one_axis(spec, "over", over);
    Axis& axis = spec.axes[axis_];
    if (axis.name == "class")
      fail("cannot slice the classes of ", spec, ", which would lose their labels; rename them with a reshape");
    if (axis.size != any_length) {
      const Index size = size_within(axis.size);
      if (start < 0) start += axis.size;
      list_frequencies(axis);
      axis.size = size;
      if (!axis.centres.empty()) axis.centres = {axis.centres.begin() + start, axis.centres.begin() + start + size};
      setup.set_local();
    } else if (start < 0) {
      fail("a start from the end needs a fixed ", axis.name, " axis, but got ", spec,
           "; give the reader a clip length");
    } else if (has_fixed_end()) {
      axis.size = size_within(std::max<Index>(end.number, 1));
    } else {
      shortens_open_axis_ = true;
      setup.set_local(axis.name, 1, 0, start - end_offset());
    }
    axis.origin += static_cast<double>(start) * axis.step;
    setup.add_output(spec);
  }

  /// `forward` refuses an input that is too short.
  Index output_length(Index length) const {
    return shortens_open_axis_ ? std::max<Index>(length - start + end_offset(), 1) : length;
  }

  void forward(const Call& call) const {
    for_each_run(call, [&](Index whole, Index part, Index count) {
      std::copy_n(&call.input()[whole], count, &call.output()[part]);
    });
  }

  void backward(const Call& call) const {
    const Tensor gradient = call.input_gradient();
    std::fill_n(gradient.data, gradient.size(), 0.0F);
    for_each_run(call, [&](Index whole, Index part, Index count) {
      std::copy_n(&call.output_gradient()[part], count, &gradient[whole]);
    });
  }

 private:
  bool has_fixed_end() const { return end.word.empty() && end.number >= 0; }
  Index end_offset() const { return end.word.empty() ? end.number : 0; }

  /// Fails if the stretch is empty, or reaches out of an axis of this size.
  Index size_within(Index size) const {
    const Index first = start < 0 ? size + start : start;
    const Index stop = has_fixed_end() ? end.number : size + end_offset();
    if (first < 0 || stop > size || first >= stop)
      fail("cannot keep the entries from ", first, " up to ", stop, " of a ", over, " axis that has ", size,
           "; change start or end");
    return stop - first;
  }

  /// Calls body(position in the input, position in the output, count).
  template <class Body>
  void for_each_run(const Call& call, const Body& body) const {
    const auto [rows, size, inner] = call.input().around(axis_);
    const Index count = size_within(size) * inner;
    for (Index row = 0; row < rows; ++row) body((row * size + start) * inner, row * count, count);
  }

  int axis_ = 0;
  bool shortens_open_axis_ = false;
};

}  // namespace sonoflow::nodes
