#pragma once

#include <cctype>
#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/feature_names.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

struct Concat {
  static constexpr Info info{
      .name = "concat", .summary = "Joins its inputs along one axis. Their other axes must agree.", .max_inputs = 64};

  std::string axis = "feature";
  std::string prefixes;

  void parameters(Parameters& p) {
    p.add("axis", axis, "Name of the axis.");
    p.add("prefixes", prefixes, "A word for each input, with spaces between them, to put before its features' names.");
  }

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
        std::string cause = why_not_alike(setup.input(), resized);
        if (cause.empty())
          cause = "they differ in an axis of size 1; remove it with a reduce, or rename it with a reshape";
        fail("cannot join ", setup.input(), " and ", input, " along ", axis, ": ", cause);
      }
      joined.axes[position_].size += input.count(position_, position_ + 1);
      if (input.quantity != joined.quantity) joined.quantity.clear();
    }
    const kernels::Names words = checked_prefixes(setup.inputs().size());
    const std::string names = axis == "feature" ? kernels::joined_quantity(setup.inputs(), words) : "";
    if (!names.empty()) joined.quantity = names;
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
  kernels::Names checked_prefixes(std::size_t inputs) const {
    kernels::Names words = kernels::split_names(prefixes);
    if (words.empty()) return words;
    if (axis != "feature") fail("prefixes name features, but axis is ", axis);
    if (words.size() != inputs) fail("prefixes has ", words.size(), " word(s) for ", inputs, " inputs");
    // They become headings, which are written without quotes.
    const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; };
    for (const std::string& word : words) {
      if (!std::ranges::all_of(word, is_plain))
        fail("prefixes holds \"", word, "\", but takes only the letters a to z, digits, _ and .");
    }
    return words;
  }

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
