// Complex Fourier transforms. Only fft.cpp knows that FFTW does them.
#pragma once

#include <memory>
#include <sonoflow/spec.hpp>

namespace sonoflow::kernels {

/// An unnormalised forward transform, which threads may share. Its bits never depend on timing.
class Fft {
 public:
  Fft() = default;
  explicit Fft(Index size);

  /// Both arrays hold `size` (real, imaginary) pairs, are aligned to 64 bytes and do not overlap.
  /// The input is left as it was.
  void operator()(const float* input, float* output) const;

 private:
  std::shared_ptr<void> plan_;
};

/// The smallest of 4, 5 and 6 times a power of two that holds `points`; at least 64, and a multiple of 16.
Index quick_fft_size(Index points);

}  // namespace sonoflow::kernels
