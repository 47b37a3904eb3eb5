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

}  // namespace sonoflow::kernels
