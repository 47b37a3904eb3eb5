// Analytic wavelets in the frequency domain, and the scales at which they are taken.
#pragma once

#include <string>
#include <vector>

namespace sonoflow::kernels {

/// With MATLAB's defaults: L1 normalisation and a peak of 2, so a unit sine at a centre gives 1.
struct Wavelet {
  /// "bump", "morse" or "morlet".
  static const Wavelet& named(const std::string& name);

  double (*response)(double frequency);
  double peak;       // frequencies are in radians, at scale 1
  double low, high;  // outside these the response is below 5e-6 of its peak
  double cutoff;     // the finest scale puts this frequency at Nyquist
  double duration;   // standard deviation in time
  /// Samples per frequency bin of a band that pin down its power to 1e-4.
  double oversampling;

  /// For `length` samples, coarsest first. Centres lie within [lowest, highest], in cycles a sample.
  std::vector<double> scales(double length, double voices, double lowest, double highest) const;
};

}  // namespace sonoflow::kernels
