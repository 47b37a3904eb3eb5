// The constant-Q transform, with each group of bins computed at the lowest sample rate that holds it.
#pragma once

#include <sonoflow/host.hpp>

namespace sonoflow::kernels {

/// Neighbouring bins, one for each vector lane.
struct BinGroup {
  static constexpr Index width = 16;

  Index first_bin = 0, bin_count = 0;
  int halvings = 0;           // of the sample rate
  Index reach = 0;            // taps on each side of the middle one, at that rate
  std::vector<float> taps{};  // [2 * reach + 1][real, imaginary][width]
};

/// Bin k of frame t is sqrt(N) |sum over n of x[t * hop + n] w[n] exp(-2 pi i f n)| / sum of w, where f is its
/// frequency, N = quality / f, and w[n] = cos^2(pi n / N) for |n| < N / 2. The signal is zero beyond its ends.
class ConstantQ {
 public:
  /// Distinct taps of the filter that halves the rate, other than its middle one.
  static constexpr Index halving_taps = 8;

  ConstantQ() = default;
  /// `frequencies` rise, and are in cycles per sample. Throws if the filters would take too much memory.
  ConstantQ(const std::vector<double>& frequencies, double quality, Index hop);

  /// How many samples on each side of its position a frame depends on.
  Index reach() const;
  Index macs_per_frame() const;

  /// Writes [bin][1 + count / hop].
  void operator()(Host host, const float* samples, Index count, float* out) const;

 private:
  Index hop_ = 0;
  std::vector<BinGroup> groups_;  // from the highest down
};

}  // namespace sonoflow::kernels
