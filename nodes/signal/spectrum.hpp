// The power or magnitude spectrum of a real frame.
#pragma once

#include <vector>

#include "nodes/signal/fft.hpp"

namespace sonoflow::kernels {

/// An even frame is transformed as half as many complex points, and untangled as it is squared:
/// about twice as fast as FFTW's real transform. A size that is odd or has a large prime factor
/// becomes a convolution with a chirp (Bluestein's method), of which only half is needed.
class Spectrum {
 public:
  Spectrum() = default;
  Spectrum(Index size, bool magnitude);

  Index bins() const { return size_ / 2 + 1; }
  Index scratch_size() const { return chirp_.empty() ? size_ + 16 : 2 * std::ssize(response_); }

  /// `frame` and `scratch` are aligned to 64 bytes.
  void operator()(const float* frame, float* scratch, float* out) const;

 private:
  void prepare_chirp();

  Index size_ = 0;
  bool magnitude_ = false;
  Fft fft_;
  std::vector<float> cosines_, sines_;   // of 2 pi k / size
  std::vector<float> chirp_, response_;  // (real, imaginary) pairs
};

}  // namespace sonoflow::kernels
