// Descriptors of one frame's magnitude spectrum, and their gradients.
#pragma once

#include <sonoflow/spec.hpp>

namespace sonoflow::kernels {

enum class Descriptor : std::uint8_t { centroid, bandwidth, rolloff, flatness, flux };
/// In the order of the enum.
inline constexpr const char* descriptor_names = "centroid bandwidth rolloff flatness flux";

void square_roots(const float* x, Index count, float* out);

struct SpectralShape {
  static constexpr float least_power = 1e-10F;  // of a bin, for flatness
  static constexpr float silence = 1e-20F;      // a smaller sum of magnitudes has a centroid and bandwidth of 0

  std::vector<float> frequencies;  // of the bins, in hertz
  float rolloff_share = 0;

  /// `previous` is the frame before, for flux.
  float measure(Descriptor descriptor, const float* magnitudes, const float* previous) const;

  /// Adds `slope` times the descriptor's gradient to those of the two frames. Roll-off moves in steps, and has none.
  void add_gradient(Descriptor descriptor, const float* magnitudes, const float* previous, float slope, float* gradient,
                    float* previous_gradient) const;
};

}  // namespace sonoflow::kernels
