#pragma once

#include <numeric>

#include "nodes/decision/label_loss.hpp"
#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/kernels/vector/softmax.hpp"

namespace sonoflow::nodes {

struct CrossEntropy : LabelLoss {
  static constexpr Info info{
      .name = "cross_entropy",
      .summary =
          "The mean cross-entropy of scores of [..., class], taken before any softmax, or of probabilities. "
          "A clip or frame whose label is unknown adds nothing.",
      .role = SONO_LOSS};

  void prepare(Setup& setup) { prepare_labels(setup, false); }

  void forward(const Call& call) const {
    const Extents rows = call.input().around(-1);
    float* logs = call.keep(rows.total());
    kernels::log_softmax(logits_of(call).data(), rows, logs);
    // Rows that share their targets are added up first.
    const Index run = call.targets().rank == 1 ? rows.outer : 1;
    const auto sums = call.scratch(rows.size);
    double sum = 0;
    for (Index row = 0; row < rows.outer; row += run) {
      const std::span<const float> targets = targets_of(call, row);
      if (has_unknown(targets)) continue;
      std::fill_n(sums.get(), rows.size, 0.0F);
      kernels::add_rows(&logs[row * rows.size], run, rows.size, 1, sums.get());
      sum -= std::inner_product(targets.begin(), targets.end(), sums.get(), 0.0);
    }
    call.output()[0] = static_cast<float>(sum / static_cast<double>(rows.outer));
  }

  void backward(const Call& call) const {
    const Extents rows = call.input().around(-1);
    kernels::exponential(call.keep(rows.total()), call.input_gradient().data, rows.total());
    const float share = call.output_gradient()[0] / static_cast<float>(rows.outer);
    for (Index row = 0; row < rows.outer; ++row) {
      const std::span<const float> targets = targets_of(call, row);
      const float weight = std::accumulate(targets.begin(), targets.end(), 0.0F);
      float* gradient = &call.input_gradient()[row * rows.size];
      for (Index i = 0; i < rows.size; ++i) gradient[i] = share * (weight * gradient[i] - targets[i]);
      if (std::isnan(weight)) std::fill_n(gradient, rows.size, 0.0F);
    }
    logits_of(call).pass_back(call.input_gradient().data);
  }
};

}  // namespace sonoflow::nodes
