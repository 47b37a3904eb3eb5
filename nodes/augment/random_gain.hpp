#pragma once

#include <cmath>
#include <numbers>
#include <sonoflow/node.hpp>

namespace sonoflow::nodes {

struct RandomGain {
  static constexpr Info info{
      .name = "random_gain",
      .summary = "In training, makes each clip louder or quieter. It takes samples, magnitudes, powers or decibels.",
      .traits = SONO_RANDOM};

  double range = 10, equalizer = 0;

  void parameters(Parameters& p) {
    p.add("range", range, "The gain is even between minus and plus this.").unit("dB").range(0, 100);
    p.add("equalizer", equalizer,
          "Also add a smooth curve along the frequency axis, as another microphone would, within minus and plus this.")
        .unit("dB")
        .range(0, 100);
  }

  void prepare(Setup& setup) {
    const std::string& quantity = setup.input().quantity;
    per_decade_ = quantity == "power" ? 10 : quantity == "samples" || quantity == "magnitude" ? 20 : 0;
    if (per_decade_ == 0 && quantity != "decibels")
      fail("needs samples, magnitudes, powers or decibels, but got ", quantity, " values");
    if (equalizer > 0) band_axis_ = setup.input().position("frequency");
    setup.set_local();
    setup.add_output(setup.input());
  }

  void forward(const Call& call) const { apply(call, call.input(), call.output(), true); }
  void backward(const Call& call) const { apply(call, call.output_gradient(), call.input_gradient(), false); }

 private:
  /// In decibels. The curve is a sum of cosines of one, two and three half periods, with random heights.
  std::vector<double> gains_of(const Call& call, Index bands) const {
    constexpr int cosines = 3;
    if (!call.training()) return std::vector<double>(bands);
    Random random(call.random_key());
    std::vector<double> gains(bands, random.uniform(-range, range));
    for (int half_periods = 1; half_periods <= cosines; ++half_periods) {
      const double height = random.uniform(-equalizer, equalizer) / cosines;
      const double angle_step = std::numbers::pi * half_periods / static_cast<double>(bands);
      for (Index band = 0; band < bands; ++band)
        gains[band] += height * std::cos(angle_step * (static_cast<double>(band) + 0.5));
    }
    return gains;
  }

  void apply(const Call& call, Tensor in, Tensor out, bool shifts) const {
    const auto [outer, bands, inner] = equalizer > 0 ? in.around(band_axis_) : Extents{.inner = in.size()};
    const std::vector<double> gains = gains_of(call, bands);
    for (Index band = 0; band < bands; ++band) {
      const auto factor = static_cast<float>(per_decade_ > 0 ? std::pow(10, gains[band] / per_decade_) : 1);
      const auto offset = static_cast<float>(per_decade_ == 0 && shifts ? gains[band] : 0);
      for (Index row = 0; row < outer; ++row) {
        const Index first = (row * bands + band) * inner;
        std::transform(&in[first], &in[first] + inner, &out[first], [=](float x) { return x * factor + offset; });
      }
    }
  }

  int band_axis_ = 0;
  double per_decade_ = 0;  // 0 for values that are decibels already
};

}  // namespace sonoflow::nodes
