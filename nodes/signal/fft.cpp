#include "nodes/signal/fft.hpp"

#include <fftw3.h>

#include <bit>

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

Index quick_fft_size(Index points) {
  const Index wanted = std::max<Index>(points, 64);
  const auto unit = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(wanted)) / 4);
  return wanted > 6 * unit ? 8 * unit : ceil_div(wanted, unit) * unit;
}

}  // namespace sonoflow::kernels
