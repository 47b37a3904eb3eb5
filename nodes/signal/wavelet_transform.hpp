// The continuous wavelet transform of N samples, mirrored at both ends.
//
// Mirrored, the signal has period 2N and is even, so its spectrum is real: its DCT-II, C. With c the
// product of C and a scale's response, W(t) = sum over k of c[k] exp(i pi k (t + 1/2) / N).
// A real c halves every transform that follows.
#pragma once

#include <complex>
#include <sonoflow/host.hpp>

#include "nodes/kernels/product/banded.hpp"
#include "nodes/signal/spectrum.hpp"
#include "nodes/signal/wavelets.hpp"

namespace sonoflow::kernels {

class WaveletTransform {
 public:
  WaveletTransform() = default;
  /// With 0 `columns`, it gives every sample's coefficient.
  WaveletTransform(Host host, const Wavelet& wavelet, const std::vector<double>& scales, Index length, Index columns);

  /// Writes [scale][column], the root mean square of |W| over equal spans of time;
  /// or [scale][sample][real, imaginary].
  void operator()(Host host, const float* samples, float* out) const;

  Index macs() const;

 private:
  /// A band of B bins has a power |W|^2 that about 2B points determine. So a short transform
  /// samples it, and weights turn those samples into the columns' means.
  struct Grid {
    Index size = 0;
    Spectrum power;
    std::vector<Band> columns;
    std::vector<float> weights;
  };
  struct Scale {
    Index first_bin = 0;
    std::vector<float> response;  // includes the inverse transform's 1 / 2N
    std::size_t grid = 0;
  };

  Grid make_grid(Index size) const;
  void cosine_transform(Host host, const float* samples, float* out) const;
  void pool(Host host, const Scale& scale, const float* spectrum, float* out) const;
  void invert(Host host, const Scale& scale, const float* spectrum, float* out) const;

  Index length_ = 0, columns_ = 0;
  Fft fft_;
  std::vector<std::complex<float>> twiddles_;  // exp(-i pi k / 2N)
  std::vector<Scale> scales_;
  std::vector<Grid> grids_;
};

}  // namespace sonoflow::kernels
