// Fourier transforms down the columns of a [time][feature] map, with their transpose for gradients.
#pragma once

#include <sonoflow/node.hpp>
#include <vector>

namespace sonoflow::kernels {

/// The DFT divided by the length, as two matrix products: over every `inner`-th frame, then over neighbours.
/// A prime length takes the first alone, whose cost grows with its square.
class TimeTransform {
 public:
  TimeTransform() = default;
  TimeTransform(Index frames, Index features);

  /// Floats in a spectrum.
  Index size() const { return 2 * residues_ * inner_ * features_; }

  Index products_per_value() const { return 2 * residues_ + (inner_ > 1 ? 2 * inner_ : 0); }

  /// Where a bin's row of real parts starts, for bins up to frames / 2. The sign of the imaginary parts is not fixed.
  Index real_at(Index bin) const;
  Index imaginary_at(Index bin) const { return real_at(bin) + inner_ * features_; }

  void forward(Host host, const float* map, float* spectrum) const;

  /// `slopes` is zero outside the bins' rows.
  void backward(Host host, const float* slopes, float* map_gradient) const;

 private:
  Index features_ = 0, outer_ = 0, inner_ = 1;
  Index residues_ = 0;         // of a bin modulo outer_; the others are mirror images
  std::vector<float> first_;   // [residue][real, imaginary] by [outer]
  std::vector<float> second_;  // for each residue, [real, imaginary][quotient] by [real, imaginary][inner]
};

}  // namespace sonoflow::kernels
