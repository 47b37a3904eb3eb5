#pragma once

#include <cmath>
#include <sonoflow/node.hpp>

#include "nodes/kernels/product/linear.hpp"
#include "nodes/neural/separate_clips.hpp"
#include "nodes/tensor/axes.hpp"
#include "nodes/tensor/elementwise.hpp"

namespace sonoflow::nodes {

struct Dense {
  static constexpr Info info{.name = "dense",
                             .summary =
                                 "A linear layer on the last axis, which must not be time. An axis of channels keeps "
                                 "its name, and any other becomes feature.",
                             .traits = SONO_WHOLE_BATCH,
                             .max_inputs = 2};

  NumberOr<Index> units{"", 128};
  std::string start = "uniform";
  bool bias = true;
  std::string activation = "none";

  void parameters(Parameters& p) {
    p.add("units", units,
          "Number of outputs. classes: one for each label. same: as many as the input has, or as a second input has, "
          "whose values are not used.")
        .range(1, 1 << 20)
        .words("classes same");
    p.add("start", start,
          "The starting weights. uniform: within 1 / sqrt(inputs). normal: of deviation 0.02, with no bias. "
          "small: within 0.05, with no bias.")
        .words("uniform normal small");
    p.add("bias", bias, "Add a learned number to each output.");
    add_activation(p, activation);
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    curve_ = {function_named(activation)};
    const bool classes = units.word == "classes";
    has_pattern_ = setup.inputs().size() > 1;
    if (has_pattern_ && units.word != "same")
      fail("takes a second input only with units = \"same\"; a concat joins two");
    layer_ = {feature_count(spec), classes ? setup.class_count() : units.number};
    if (units.word == "same") layer_.outputs = feature_count(setup.inputs().back());
    setup.add_weight("weights", {layer_.inputs, layer_.outputs});
    if (bias) setup.add_weight("bias", {layer_.outputs});
    setup.set_macs(spec.size() * layer_.outputs);
    const char* own_name = spec.ends_with({"channel"}) ? "channel" : "feature";
    spec.axes.back() = {classes ? "class" : own_name, layer_.outputs};
    if (spec.find(spec.axes.back().name) < spec.rank() - 1)
      fail("would give ", spec, ", with two axes of one name; add a flatten, or rename one with a reshape");
    spec.quantity = classes ? "logit" : "";
    spec.quantity = quantity_after(curve_.function, spec);
    setup.set_local();
    setup.add_output(spec);
  }

  void initialize(Weights weights, Random& random) const {
    if (start == "normal") return random.fill_truncated_normal(weights[0], layer_.inputs * layer_.outputs, 0.02);
    if (start == "small") return random.fill(weights[0], layer_.inputs * layer_.outputs, 0.05);
    const double limit = 1 / std::sqrt(layer_.inputs);
    random.fill(weights[0], layer_.inputs * layer_.outputs, limit);
    if (bias) random.fill(weights[1], layer_.outputs, limit);
  }

  void forward(const Call& call) const {
    const Tensor y = call.output();
    float* sums = sums_or_output(call);
    apply_linear(call, layer_, bias ? call.weight(1) : nullptr, sums);
    if (!has_activation()) return;
    call.parallel_pieces(y.size(), values_per_piece,
                         [&](Index first, Index count) { curve_.apply(sums + first, &y[first], count); });
  }

  void backward(const Call& call) const {
    if (has_pattern_ && call.input_gradient(1).data != nullptr)
      std::fill_n(call.input_gradient(1).data, call.input_gradient(1).size(), 0.0F);
    const Tensor y_gradient = call.output_gradient();
    const auto sum_gradient = call.scratch(has_activation() ? y_gradient.size() : 0);
    if (has_activation()) {
      const float* known = sums_or_output(call);
      call.parallel_pieces(y_gradient.size(), values_per_piece, [&](Index first, Index count) {
        curve_.gradient(known + first, &y_gradient[first], &sum_gradient[first], count);
      });
    }
    layer_.backward(call, call.input().around(-1).outer, call.input().data, call.weight(0),
                    has_activation() ? sum_gradient.get() : y_gradient.data,
                    {call.input_gradient().data, call.weight_gradient(0), bias ? call.weight_gradient(1) : nullptr});
  }

 private:
  static constexpr Index values_per_piece = 32'768;  // enough to repay a task

  bool has_activation() const { return curve_.function != kernels::Function::none; }

  /// What the activation's gradient reads. The layer's sums go there, too.
  float* sums_or_output(const Call& call) const {
    return curve_.gradient_reads_input() ? call.keep(call.output().size()) : call.output().data;
  }

  kernels::Linear layer_{};
  kernels::Curve curve_;
  bool has_pattern_ = false;  // a second input, which only gives the number of units
};

}  // namespace sonoflow::nodes
