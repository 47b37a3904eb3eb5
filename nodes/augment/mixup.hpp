#pragma once

#include <cmath>
#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/pointwise.hpp"

namespace sonoflow::nodes {

struct Mixup {
  static constexpr Info info{
      .name = "mixup",
      .summary = "In training, blends each clip with the next in its batch, and its targets in the same shares.",
      .traits = SONO_WHOLE_BATCH | SONO_RANDOM};

  double alpha = 0.4;

  void parameters(Parameters& p) {
    p.add("alpha", alpha,
          "Shares follow the distribution Beta(alpha, alpha): 1 is even, and less keeps them nearer 0 or 1.")
        .range(0.01, 4);
  }

  static void prepare(Setup& setup) {
    setup.use_targets(SONO_CHANGES_TARGETS | SONO_FRAME_TARGETS | SONO_SKIPS_UNKNOWN);
    setup.set_local();
    setup.add_output(setup.input());
  }

  void forward(const Call& call) const {
    blend(call, call.input(), call.output().data, false);
    if (call.output_targets()) blend(call, call.targets(), call.output_targets().data, false);
  }

  void backward(const Call& call) const { blend(call, call.output_gradient(), call.input_gradient().data, true); }

 private:
  /// The share of a clip in its own blend, by Johnk's method; the larger, so that no clip is lost.
  float own_share(const Call& call, Index clip) const {
    Random random(derive_key(call.random_key(), clip));
    while (call.training()) {
      const double x = std::pow(random.uniform(), 1 / alpha), y = std::pow(random.uniform(), 1 / alpha);
      if (x + y <= 1 && x + y > 0) return static_cast<float>(std::max(x, y) / (x + y));
    }
    return 1;
  }

  /// out[i] = share[i] in[i] + (1 - share[i]) in[i + 1], or the transpose of that. Batches are shuffled already.
  void blend(const Call& call, Tensor in, float* out, bool transposed) const {
    const Index size = in.clip_size();
    call.parallel_for(in.clips, [&](Index clip) {
      const Index other = (clip + (transposed ? in.clips - 1 : 1)) % in.clips;
      const float own = own_share(call, clip);
      std::transform(&in[clip * size], &in[clip * size] + size, out + clip * size, [=](float x) { return own * x; });
      if (call.training())
        kernels::add_scaled(&in[other * size], 1 - (transposed ? own_share(call, other) : own), out + clip * size,
                            size);
    });
  }
};

}  // namespace sonoflow::nodes
