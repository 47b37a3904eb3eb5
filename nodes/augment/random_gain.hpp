#pragma once

#include <cmath>
#include <sonoflow/node.hpp>

namespace sonoflow::nodes {

struct RandomGain {
  static constexpr Info info{
      .name = "random_gain",
      .summary = "In training, makes each clip louder or quieter. It takes samples, magnitudes, powers or decibels.",
      .traits = SONO_RANDOM};

  double range = 10;

  void parameters(Parameters& p) {
    p.add("range", range, "The gain is even between minus and plus this.").unit("dB").range(0, 100);
  }

  void prepare(Setup& setup) {
    const std::string& quantity = setup.input().quantity;
    per_decade_ = quantity == "power" ? 10 : quantity == "samples" || quantity == "magnitude" ? 20 : 0;
    if (per_decade_ == 0 && quantity != "decibels")
      fail("needs samples, magnitudes, powers or decibels, but got ", quantity, " values");
    setup.set_local();
    setup.add_output(setup.input());
  }

  void forward(const Call& call) const { apply(call, call.input(), call.output(), true); }
  void backward(const Call& call) const { apply(call, call.output_gradient(), call.input_gradient(), false); }

 private:
  void apply(const Call& call, Tensor in, Tensor out, bool shifts) const {
    const double decibels = call.training() ? Random(call.random_key()).uniform(-range, range) : 0;
    const auto factor = static_cast<float>(per_decade_ > 0 ? std::pow(10, decibels / per_decade_) : 1);
    const auto offset = static_cast<float>(per_decade_ == 0 && shifts ? decibels : 0);
    std::transform(in.data, in.data + in.size(), out.data, [=](float x) { return x * factor + offset; });
  }

  double per_decade_ = 0;  // 0 for values that are decibels already
};

}  // namespace sonoflow::nodes
