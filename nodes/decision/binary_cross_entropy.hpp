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
    for (Index i = 0; i < rows.total(); ++i) {
      const float score = call.input()[i];
      sum += std::max(score, 0.0F) - score * call.targets()[i % rows.size] + std::log1p(std::exp(-std::abs(score)));
    }
    call.output()[0] = static_cast<float>(sum / static_cast<double>(rows.outer));
  }

  static void backward(const Call& call) {
    const Extents rows = call.input().around(-1);
    const float share = call.output_gradient()[0] / static_cast<float>(rows.outer);
    for (Index i = 0; i < rows.total(); ++i)
      call.input_gradient()[i] = share * (sigmoid(call.input()[i]) - call.targets()[i % rows.size]);
  }
};

}  // namespace sonoflow::nodes
