#pragma once

#include <cmath>
#include <numbers>
#include <sonoflow/node.hpp>

#include "nodes/kernels/product/matmul.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

struct Mfcc {
  static constexpr Info info{.name = "mfcc",
                             .summary =
                                 "Cepstral coefficients, by HTK's liftered DCT: log mel bands of "
                                 "[..., frequency, time] become [..., coefficient, time]."};

  Index first = 1;
  Index count = 14;
  double lifter = 22;

  void parameters(Parameters& p) {
    p.add("first", first, "The first coefficient; 0 is the overall level.").range(0, 4095);
    p.add("count", count, "The number of coefficients.").range(1, 4096);
    p.add("lifter", lifter, "Coefficient i is scaled by 1 + (L / 2) sin(pi i / L); 0 for none.").range(0, 1e4);
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    require_last_axes(spec, "frequency time",
                      "put it after a filterbank, before the node that removes time or frequency");
    if (spec.quantity == "power" || spec.quantity == "magnitude")
      fail("needs logarithms, but got a ", spec.quantity, "; add a log node");
    bands_ = spec.axis("frequency").size;
    if (first + count > bands_)
      fail("coefficient ", first + count - 1, " needs more than the ", bands_, " bands of ", spec);
    const auto bands = static_cast<double>(bands_);
    for (Index i = first; i < first + count; ++i) {
      const double angle = std::numbers::pi * static_cast<double>(i);
      const double gain = std::sqrt(2 / bands) * (lifter > 0 ? 1 + lifter / 2 * std::sin(angle / lifter) : 1);
      for (Index m = 0; m < bands_; ++m)
        basis_.push_back(static_cast<float>(gain * std::cos(angle * (static_cast<double>(m) + 0.5) / bands)));
    }
    setup.set_macs(spec.size() * count);
    spec.axis("frequency") = {"coefficient", count};
    spec.quantity.clear();
    setup.set_local();
    setup.add_output(spec);
  }

  void forward(const Call& call) const { project({basis_.data(), bands_}, call.input(), call.output()); }

  void backward(const Call& call) const {
    project(kernels::transposed(basis_.data(), bands_), call.output_gradient(), call.input_gradient());
  }

 private:
  static void project(kernels::Operand matrix, Tensor from, Tensor to) {
    const auto [maps, rows, frames] = from.around(-2);
    for (Index i = 0; i < maps; ++i) {
      kernels::Matmul{to.dim(-2), frames, rows}.assign(matrix, {&from[i * rows * frames], frames},
                                                       &to[i * to.dim(-2) * frames], frames);
    }
  }

  Index bands_ = 0;
  std::vector<float> basis_;  // [coefficient][band]
};

}  // namespace sonoflow::nodes
