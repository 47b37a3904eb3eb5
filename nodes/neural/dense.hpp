#pragma once

#include <cmath>
#include <sonoflow/node.hpp>

#include "nodes/kernels/product/linear.hpp"
#include "nodes/neural/separate_clips.hpp"

namespace sonoflow::nodes {

struct Dense {
  static constexpr Info info{.name = "dense",
                             .summary = "A linear layer with a bias, on the last axis of [..., feature].",
                             .traits = SONO_WHOLE_BATCH};

  NumberOr<Index> units{"", 128};
  std::string start = "uniform";

  void parameters(Parameters& p) {
    p.add("units", units, "Number of outputs. classes: one for each label.").range(1, 1 << 20).words("classes");
    p.add("start", start,
          "The starting weights. uniform: within 1 / sqrt(inputs). normal: of deviation 0.02, with no bias. "
          "small: within 0.05, with no bias.")
        .words("uniform normal small");
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    if (!spec.ends_with({"feature"})) fail("needs an input of [..., feature], but got ", spec, "; add a flatten");
    const bool classes = !units.word.empty();
    layer_ = {spec.axes.back().size, classes ? setup.class_count() : units.number};
    setup.add_weight("weights", {layer_.inputs, layer_.outputs});
    setup.add_weight("bias", {layer_.outputs});
    setup.set_macs(spec.size() * layer_.outputs);
    spec.axes.back() = {classes ? "class" : "feature", layer_.outputs};
    spec.quantity = classes ? "logit" : "";
    setup.set_local();
    setup.add_output(spec);
  }

  void initialize(Weights weights, Random& random) const {
    if (start == "normal") return random.fill_truncated_normal(weights[0], layer_.inputs * layer_.outputs, 0.02);
    if (start == "small") return random.fill(weights[0], layer_.inputs * layer_.outputs, 0.05);
    const double limit = 1 / std::sqrt(layer_.inputs);
    random.fill(weights[0], layer_.inputs * layer_.outputs, limit);
    random.fill(weights[1], layer_.outputs, limit);
  }

  void forward(const Call& call) const { apply_linear(call, layer_, call.output().data); }

  void backward(const Call& call) const {
    layer_.backward(call, call.input().around(-1).outer, call.input().data, call.weight(0), call.output_gradient().data,
                    {call.input_gradient().data, call.weight_gradient(0), call.weight_gradient(1)});
  }

 private:
  kernels::Linear layer_{};
};

}  // namespace sonoflow::nodes
