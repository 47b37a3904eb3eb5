#pragma once

#include <limits>
#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/kernels/vector/softmax.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

struct Aggregate {
  static constexpr Info info{.name = "aggregate",
                             .summary = "Combines the frames' probabilities, [..., class], into the clip's, [class]."};

  std::string rule = "mean_log";

  void parameters(Parameters& p) {
    p.add("rule", rule,
          "mean_log: the mean log-posterior, scaled to sum to 1. vote: each class's share of the frames that it wins; "
          "ties go to the first class.")
        .words("mean_log vote");
  }

  void prepare(Setup& setup) {
    const Spec& in = setup.input();
    require_classes(in);
    if (in.quantity != "probability" && in.quantity != "log_probability")
      fail("needs probabilities; add a softmax after ", in);
    takes_logs_ = in.quantity == "log_probability";
    setup.add_output({{in.axes.back()}, "probability", in.sample_rate});
  }

  void forward(const Call& call) const {
    const auto [frames, classes, one] = call.input().around(-1);
    const bool vote = rule == "vote";
    const auto sums = call.zeros<double>(classes);
    const auto logs = call.scratch(classes);
    for (Index frame = 0; frame < frames; ++frame) {
      const float* row = &call.input()[frame * classes];
      if (vote) {
        sums[std::max_element(row, row + classes) - row] += 1;
        continue;
      }
      if (!takes_logs_) kernels::Logarithm{std::numeric_limits<float>::min()}.apply(row, logs.get(), classes);
      for (Index i = 0; i < classes; ++i) sums[i] += takes_logs_ ? row[i] : logs[i];
    }
    const Tensor out = call.output();
    for (Index i = 0; i < classes; ++i) out[i] = static_cast<float>(sums[i] / static_cast<double>(frames));
    if (vote) return;
    kernels::softmax(out.data, {1, classes}, out.data);
  }

 private:
  bool takes_logs_ = false;
};

}  // namespace sonoflow::nodes
