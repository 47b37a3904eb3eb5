#pragma once

#include <cmath>
#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/pointwise.hpp"

namespace sonoflow::nodes {

struct RandomShift {
  static constexpr Info info{.name = "random_shift",
                             .summary =
                                 "In training, moves each clip up or down the frequency axis, and repeats the band at "
                                 "the edge. On mel or constant-Q bands that is much like a change of pitch.",
                             .traits = SONO_RANDOM};

  Index bands = 3;

  void parameters(Parameters& p) {
    p.add("bands", bands, "The shift is a whole number of bands between minus and plus this.").range(0, 1 << 16);
  }

  void prepare(Setup& setup) {
    axis_ = setup.input().position("frequency");
    setup.set_local();
    setup.add_output(setup.input());
  }

  void forward(const Call& call) const {
    for_each_band(
        call, [&](Index from, Index to, Index count) { std::copy_n(&call.input()[from], count, &call.output()[to]); });
  }

  void backward(const Call& call) const {
    const Tensor gradient = call.input_gradient();
    std::fill_n(gradient.data, gradient.size(), 0.0F);
    for_each_band(call, [&](Index from, Index to, Index count) {
      kernels::add_scaled(&call.output_gradient()[to], 1, &gradient[from], count);
    });
  }

 private:
  /// Calls body(input position, output position, count).
  template <class Body>
  void for_each_band(const Call& call, const Body& body) const {
    const Index shift = call.training() ? Random(call.random_key()).below(2 * bands + 1) - bands : 0;
    const auto [outer, size, inner] = call.input().around(axis_);
    for (Index row = 0; row < outer; ++row) {
      for (Index band = 0; band < size; ++band) {
        const Index source = std::clamp<Index>(band - shift, 0, size - 1);
        body((row * size + source) * inner, (row * size + band) * inner, inner);
      }
    }
  }

  int axis_ = 0;
};

}  // namespace sonoflow::nodes
