#pragma once

#include <numeric>
#include <sonoflow/node.hpp>

#include "common/posterior.hpp"
#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/kernels/vector/softmax.hpp"

namespace sonoflow::nodes {

struct CrossEntropy {
  static constexpr Info info{.name = "cross_entropy",
                             .summary =
                                 "The mean cross-entropy of scores of [..., class], taken before any softmax. "
                                 "Every frame has its clip's label.",
                             .role = SONO_LOSS};

  static void prepare(Setup& setup) {
    const Spec& scores = setup.input();
    scores.require_last({"class"});
    if (scores.quantity == "probability" || scores.quantity == presence)
      fail("needs the scores from before the softmax or sigmoid, but got probabilities");
    if (scores.axes.back().size != setup.class_count()) fail("got ", scores, " for ", setup.class_count(), " labels");
    setup.add_output({{}, "loss", scores.sample_rate});
  }

  static void forward(const Call& call) {
    const Extents rows = call.input().around(-1);
    float* logs = call.keep(rows.total());
    kernels::log_softmax(call.input().data, rows, logs);
    const auto sums = call.zeros(rows.size);
    kernels::add_rows(logs, rows.outer, rows.size, 1, sums.get());
    const double sum = -std::inner_product(sums.get(), sums.get() + rows.size, call.targets().data, 0.0);
    call.output()[0] = static_cast<float>(sum / static_cast<double>(rows.outer));
  }

  static void backward(const Call& call) {
    const Extents rows = call.input().around(-1);
    const Tensor gradient = call.input_gradient(), targets = call.targets();
    kernels::exponential(call.keep(rows.total()), gradient.data, rows.total());
    const float share = call.output_gradient()[0] / static_cast<float>(rows.outer);
    const float weight = std::accumulate(targets.data, targets.data + rows.size, 0.0F);
    for (Index row = 0; row < rows.total(); row += rows.size) {
      for (Index i = 0; i < rows.size; ++i) gradient[row + i] = share * (weight * gradient[row + i] - targets[i]);
    }
  }
};

}  // namespace sonoflow::nodes
