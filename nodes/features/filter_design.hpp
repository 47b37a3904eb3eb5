// The shapes of mel and wavelet filters on the bins of a spectrum.
#pragma once

#include <vector>

#include "nodes/kernels/product/banded.hpp"

namespace sonoflow::kernels {

/// In rising frequency.
struct Filters {
  std::vector<Band> bands;
  std::vector<float> weights;
  std::vector<double> centres;  // Hz
};

struct MelDesign {
  Index count;
  double low, high;  // Hz
  bool htk;          // HTK's scale, with triangles straight in mel; else Slaney's, straight in Hz
  bool unit_area;    // else a peak of 1
};

/// `bins` is a spectrum's frequency axis: evenly spaced from 0 Hz.
Filters mel_filters(const MelDesign& design, const Axis& bins);

/// Gaussians of constant Q, then evenly spaced ones below, where a wavelet would outlast `span`
/// seconds (Anden and Mallat's bank, as Chen 2019 uses it). Peak 1, cut off at 1e-4, no DC bin.
Filters wavelet_filters(Index per_octave, double span, double sample_rate, const Axis& bins);

}  // namespace sonoflow::kernels
