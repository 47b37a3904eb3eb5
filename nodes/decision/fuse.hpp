#pragma once

#include <limits>
#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/kernels/vector/softmax.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

struct Fuse {
  static constexpr Info info{.name = "fuse",
                             .summary = "Combines several classifiers' probabilities of [..., class].",
                             .traits = SONO_FUSION,
                             .max_inputs = 64};

  std::string rule = "margin";

  void parameters(Parameters& p) {
    p.add("rule", rule,
          "margin: those of the input whose best class leads its second by most (MSV); ties go to the first. "
          "mean: their mean. product: their product, scaled to sum to 1.")
        .words("margin mean product");
  }

  static void prepare(Setup& setup) {
    for (const Spec& input : setup.inputs()) {
      require_classes(input);
      if (input.quantity != "probability")
        fail("needs probabilities, but got ", input.quantity, " values of ", input,
             "; give each input a softmax without log");
      if (message(input) != message(setup.input()))
        fail("cannot combine ", setup.input(), " and ", input,
             "; give each an aggregate, which leaves only the classes");
    }
    setup.set_local();
    setup.add_output(setup.input());
  }

  void forward(const Call& call) const {
    const Tensor out = call.output();
    if (rule == "margin") return choose_by_margin(call);
    const bool product = rule == "product";
    const auto logs = call.scratch(out.size());
    std::fill_n(out.data, out.size(), 0.0F);
    for (int i = 0; i < call.input_count(); ++i) {
      if (product)
        kernels::Logarithm{std::numeric_limits<float>::min()}.apply(call.input(i).data, logs.get(), out.size());
      kernels::add_scaled(product ? logs.get() : call.input(i).data,
                          product ? 1 : 1 / static_cast<float>(call.input_count()), out.data, out.size());
    }
    if (!product) return;
    kernels::softmax(out.data, out.around(-1), out.data);
  }

 private:
  static void choose_by_margin(const Call& call) {
    const Index classes = call.output().dim(-1);
    for (Index row = 0; row < call.output().size(); row += classes) {
      double widest = -1;
      for (int i = 0; i < call.input_count(); ++i) {
        const float* probabilities = &call.input(i)[row];
        float top[2] = {};
        std::partial_sort_copy(probabilities, probabilities + classes, top, top + 2, std::greater());
        if (double{top[0]} - top[1] <= widest) continue;
        widest = double{top[0]} - top[1];
        std::copy_n(probabilities, classes, &call.output()[row]);
      }
    }
  }
};

}  // namespace sonoflow::nodes
