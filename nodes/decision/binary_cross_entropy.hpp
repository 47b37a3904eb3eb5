#pragma once

#include "nodes/decision/label_loss.hpp"
#include "nodes/kernels/vector/curve.hpp"
#include "nodes/kernels/vector/softmax.hpp"

namespace sonoflow::nodes {

struct BinaryCrossEntropy : LabelLoss {
  static constexpr Info info{
      .name = "binary_cross_entropy",
      .summary =
          "The loss for a sigmoid, of scores of [..., class] taken before it, or of presences: summed over the "
          "classes, of which a clip may have any number. An unknown target adds nothing.",
      .role = SONO_LOSS,
      .traits = SONO_SEVERAL_LABELS};

  void prepare(Setup& setup) { prepare_labels(setup, true); }

  void forward(const Call& call) const {
    const Logits logits = logits_of(call);
    const Extents rows = call.input().around(-1);
    double sum = 0;
    for (Index row = 0; row < rows.outer; ++row)
      sum += row_loss(logits.data() + row * rows.size, targets_of(call, row));
    call.output()[0] = static_cast<float>(sum / static_cast<double>(rows.outer));
  }

  void backward(const Call& call) const {
    const Logits logits = logits_of(call);
    const Extents rows = call.input().around(-1);
    const float share = call.output_gradient()[0] / static_cast<float>(rows.outer);
    kernels::sigmoid(logits.data(), call.input_gradient().data, rows.total());
    for (Index row = 0; row < rows.outer; ++row) {
      const std::span<const float> targets = targets_of(call, row);
      float* gradient = &call.input_gradient()[row * rows.size];
      for (Index i = 0; i < rows.size; ++i)
        gradient[i] = std::isnan(targets[i]) ? 0 : share * (gradient[i] - targets[i]);
    }
    logits.pass_back(call.input_gradient().data);
  }

 private:
  static float row_loss(const float* scores, std::span<const float> targets) {
    if (!has_unknown(targets)) return kernels::binary_cross_entropy(scores, targets.data(), std::ssize(targets));
    float sum = 0;
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (!std::isnan(targets[i])) sum += kernels::binary_cross_entropy(&scores[i], &targets[i], 1);
    }
    return sum;
  }
};

}  // namespace sonoflow::nodes
