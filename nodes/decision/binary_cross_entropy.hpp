#pragma once

#include "nodes/decision/cross_entropy.hpp"
#include "nodes/decision/sigmoid.hpp"

namespace sonoflow::nodes {

struct BinaryCrossEntropy {
  static constexpr Info info{.name = "binary_cross_entropy",
                             .summary =
                                 "The loss for a sigmoid, of scores of [..., class] taken before it: summed over the "
                                 "classes, of which a clip may have any number.",
                             .role = SONO_LOSS,
                             .traits = SONO_SEVERAL_LABELS};

  static void prepare(Setup& setup) { CrossEntropy::prepare(setup); }

  static void forward(const Call& call) {
    const Extents rows = call.input().around(-1);
    double sum = 0;
    for (Index row = 0; row < rows.total(); row += rows.size)
      sum += kernels::binary_cross_entropy(&call.input()[row], call.targets().data, rows.size);
    call.output()[0] = static_cast<float>(sum / static_cast<double>(rows.outer));
  }

  static void backward(const Call& call) {
    const Extents rows = call.input().around(-1);
    const float share = call.output_gradient()[0] / static_cast<float>(rows.outer);
    const Tensor gradient = call.input_gradient(), targets = call.targets();
    kernels::sigmoid(call.input().data, gradient.data, rows.total());
    for (Index row = 0; row < rows.total(); row += rows.size) {
      for (Index i = 0; i < rows.size; ++i) gradient[row + i] = share * (gradient[row + i] - targets[i]);
    }
  }
};

}  // namespace sonoflow::nodes
