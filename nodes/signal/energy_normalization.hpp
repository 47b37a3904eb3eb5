// Per-channel energy normalisation (Wang and others, 2017) of [frame][band], with the bands in the vector lanes.
#pragma once

#include <array>
#include <sonoflow/spec.hpp>

namespace sonoflow::kernels {

/// With x = scale * input:
///   mean[t] = mean[t - 1] + smoothing (x[t] - mean[t - 1])
///   y[t] = (x[t] / (eps + mean[t])^gain + bias)^power - bias^power
struct EnergyNormalization {
  /// Smoothing, gain, bias and power, each with a value for each band.
  static constexpr int setting_count = 4;
  using Settings = std::array<float*, setting_count>;

  Index frames, bands;
  float scale, eps;
  Settings settings;

  /// `means` has frames + 1 rows. The first is given, as the mean before the first frame, and this writes the others.
  void apply(const float* input, float* means, float* out) const;

  /// Replaces the output's `gradient` by the input's, and adds to `sums` that of each setting.
  void take_back(const float* input, const float* means, float* gradient, const Settings& sums) const;
};

}  // namespace sonoflow::kernels
