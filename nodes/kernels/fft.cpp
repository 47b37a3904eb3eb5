#include "nodes/kernels/fft.hpp"

#include <fftw3.h>

namespace sonoflow::kernels {

Fft::Fft(Index size) {
  // All plugins share one FFTW, so a lock of our own would not protect its planner.
  [[maybe_unused]] static const bool locked = (fftwf_make_planner_thread_safe(), true);
  using Array = std::unique_ptr<fftwf_complex[], decltype(&fftwf_free)>;
  const Array input(fftwf_alloc_complex(size), fftwf_free);
  const Array output(fftwf_alloc_complex(size), fftwf_free);
  fftwf_plan plan = fftwf_plan_dft_1d(static_cast<int>(size), input.get(), output.get(), FFTW_FORWARD, FFTW_ESTIMATE);
  if (plan == nullptr) fail("cannot plan a Fourier transform of ", size, " points");
  plan_.reset(plan, fftwf_destroy_plan);
}

void Fft::operator()(const float* input, float* output) const {
  fftwf_execute_dft(static_cast<fftwf_plan>(plan_.get()), reinterpret_cast<fftwf_complex*>(const_cast<float*>(input)),
                    reinterpret_cast<fftwf_complex*>(output));
}

}  // namespace sonoflow::kernels
