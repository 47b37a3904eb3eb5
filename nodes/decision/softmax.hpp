#pragma once

#include <numeric>
#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/kernels/vector/softmax.hpp"

namespace sonoflow::nodes {

struct Softmax {
  static constexpr Info info{.name = "softmax", .summary = "Turns scores of [..., class] into probabilities."};

  bool log = false;

  void parameters(Parameters& p) { p.add("log", log, "Give their logarithms, which keep very small ones apart."); }

  void prepare(Setup& setup) const {
    setup.input().require_last({"class"});
    setup.set_local();
    setup.add_output({setup.input().axes, log ? "log_probability" : "probability", setup.input().sample_rate});
  }

  void forward(const Call& call) const {
    const Tensor out = call.output();
    (log ? kernels::log_softmax : kernels::softmax)(call.input().data, out.around(-1), out.data);
  }

  void backward(const Call& call) const {
    const Tensor out = call.output(), gradient = call.input_gradient();
    const auto probabilities = call.scratch(out.size());
    std::copy_n(call.output_gradient().data, out.size(), gradient.data);
    if (log) {
      kernels::exponential(out.data, probabilities.get(), out.size());
    } else {
      kernels::multiply(gradient.data, out.data, gradient.data, out.size());
    }
    const Index classes = out.dim(-1);
    for (Index row = 0; row < out.size(); row += classes) {
      const float sum = std::accumulate(&gradient[row], &gradient[row] + classes, 0.0F);
      kernels::add_scaled(log ? &probabilities[row] : &out[row], -sum, &gradient[row], classes);
    }
  }
};

}  // namespace sonoflow::nodes
