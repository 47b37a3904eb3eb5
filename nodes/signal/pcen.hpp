#pragma once

#include <span>
#include <utility>

#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/kernels/vector/transpose.hpp"
#include "nodes/signal/energy_normalization.hpp"
#include "nodes/signal/framing.hpp"

namespace sonoflow::nodes {

struct Pcen {
  static constexpr Info info{
      .name = "pcen",
      .summary =
          "Per-channel energy normalisation of [..., frequency, time], as librosa's pcen: (x / (eps + mean)^gain + "
          "bias)^power - bias^power. The running mean starts at 1, and goes on through a file's clips and blocks."};

  double time_constant = 0.4, gain = 0.98, bias = 2, power = 0.5, eps = 1e-6;
  double scale = 1;
  std::string weights = "fixed";

  void parameters(Parameters& p) {
    p.add("time_constant", time_constant, "Of the running mean.").unit("s").range(1e-4, 1e3);
    p.add("gain", gain, "How fully the mean is divided out.").range(least_setting, 1);
    p.add("bias", bias, "Added before the compression.").range(least_setting, largest_bias);
    p.add("power", power, "The exponent of the compression.").range(least_setting, 1);
    p.add("eps", eps, "Added to the mean, so that silence is not amplified.").range(1e-12, 1e6);
    p.add("scale", scale, "Multiplies the input. librosa advises 2147483648 for magnitudes with these defaults.")
        .range(1e-12, 1e20);
    p.add("weights", weights, "tuned: each band learns its own smoothing, gain, bias and power, from these.")
        .words("fixed tuned");
  }

  void prepare(Setup& setup) {
    const Spec& in = setup.input();
    if (!is_spectral(in) || !in.ends_with({"frequency", "time"}) || in.axis("time").step <= 0) {
      const bool is_transposed = is_spectral(in) && in.ends_with({"time", "frequency"});
      fail(
          "needs a power or a magnitude of [..., frequency, time], but got ", describe_values(in),
          is_transposed ? "; add a filterbank or a transpose" : "; give it a filterbank or a cqt, with no log between");
    }
    bands_ = in.axis("frequency").size;
    const double frames = time_constant / in.axis("time").step;
    const double smoothing = 2 / (1 + std::sqrt(1 + 4 * frames * frames));
    starts_ = {smoothing, gain, bias, power};
    if (weights == "tuned") {
      // As logarithms, so that a step of training changes each by the same share.
      for (const char* name : {"log_smoothing", "log_gain", "log_bias", "log_power"})
        setup.add_weight(name, {bands_}, SONO_TUNED);
    }
    // Each band's mean, and then a mark that there have been frames before.
    setup.set_state(in.count(0, in.rank() - 1) + 1);
    setup.add_output({in.axes, "", in.sample_rate});
  }

  void initialize(Weights values, Random& /*random*/) const {
    for (int i = 0; i < setting_count; ++i) std::fill_n(values[i], bands_, static_cast<float>(std::log(starts_[i])));
  }

  void constrain(Weights values) const {
    constexpr std::array<double, setting_count> largest{1, 1, largest_bias, 1};
    for (int i = 0; i < setting_count; ++i) {
      const auto low = static_cast<float>(std::log(std::min(least_setting, starts_[i])));
      const auto high = static_cast<float>(std::log(largest[i]));
      for (float& value : std::span(values[i], bands_)) value = std::clamp(value, low, high);
    }
  }

  void forward(const Call& call) const {
    const Index maps = call.input().around(-2).outer, frames = call.input().dim(-1), size = frames * bands_;
    const auto settings = settings_of(call);
    const kernels::EnergyNormalization kernel = kernel_for(frames, settings.get());
    float* carried = call.state();
    const bool is_start = std::exchange(carried[maps * bands_], 1.0F) == 0;
    if (is_start) std::fill_n(carried, maps * bands_, 1.0F);

    float* all_means = call.keep(maps * (size + bands_));
    call.parallel_for(maps, [&](Index map) {
      float* means = all_means + map * (size + bands_);
      const auto values = by_frames(call, &call.input()[map * size], frames);
      std::copy_n(carried + map * bands_, bands_, means);
      kernel.apply(values.get(), means, values.get());
      std::copy_n(means + size, bands_, carried + map * bands_);
      kernels::transpose(values.get(), {1, frames, bands_}, &call.output()[map * size]);
    });
  }

  void backward(const Call& call) const {
    const Index maps = call.input().around(-2).outer, frames = call.input().dim(-1), size = frames * bands_;
    const auto settings = settings_of(call);
    const auto sums = call.zeros(setting_count * bands_);
    const kernels::EnergyNormalization kernel = kernel_for(frames, settings.get());
    const float* all_means = call.keep(maps * (size + bands_));
    for (Index map = 0; map < maps; ++map) {
      const auto values = by_frames(call, &call.input()[map * size], frames);
      const auto gradient = by_frames(call, &call.output_gradient()[map * size], frames);
      kernel.take_back(values.get(), all_means + map * (size + bands_), gradient.get(), rows_of(sums.get()));
      if (call.input_gradient())
        kernels::transpose(gradient.get(), {1, frames, bands_}, &call.input_gradient()[map * size]);
    }
    if (weights == "fixed") return;
    for (int i = 0; i < setting_count; ++i) {
      if (float* gradient = call.weight_gradient(i))
        kernels::add_product(&sums[i * bands_], &settings[i * bands_], gradient, bands_);
    }
  }

 private:
  static constexpr int setting_count = kernels::EnergyNormalization::setting_count;
  static constexpr double least_setting = 1e-6, largest_bias = 1e6;

  /// [setting][band]
  Scratch<float> settings_of(const Call& call) const {
    Scratch<float> settings = call.scratch(setting_count * bands_);
    for (int i = 0; i < setting_count; ++i) {
      if (weights == "fixed") {
        std::fill_n(&settings[i * bands_], bands_, static_cast<float>(starts_[i]));
      } else {
        kernels::exponential(call.weight(i), &settings[i * bands_], bands_);
      }
    }
    return settings;
  }

  kernels::EnergyNormalization::Settings rows_of(float* values) const {
    return {values, values + bands_, values + 2 * bands_, values + 3 * bands_};
  }

  kernels::EnergyNormalization kernel_for(Index frames, float* settings) const {
    return {frames, bands_, static_cast<float>(scale), static_cast<float>(eps), rows_of(settings)};
  }

  /// From [band][frame] to [frame][band].
  Scratch<float> by_frames(const Call& call, const float* map, Index frames) const {
    Scratch<float> turned = call.scratch(frames * bands_);
    kernels::transpose(map, {1, bands_, frames}, turned.get());
    return turned;
  }

  Index bands_ = 0;
  std::array<double, setting_count> starts_{};
};

}  // namespace sonoflow::nodes
