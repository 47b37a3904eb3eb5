// Products with a matrix whose rows are each non-zero on one run of columns: a filter bank.
#pragma once

#include <sonoflow/spec.hpp>
#include <span>

namespace sonoflow::kernels {

struct Band {
  Index first_bin, size;
  Index first_weight;  // in the array that holds all bands' weights, end to end
};

/// Spectra are [frames][bins]; energies are [bands][energy_stride], of which `frames` are used.
struct BandedProduct {
  std::span<const Band> bands;
  Index frames, bins, energy_stride;

  void apply(const float* weights, const float* spectra, float* energies) const;
  void add_weight_gradient(const float* spectra, const float* energy_gradient, float* weight_gradient) const;
  void spectrum_gradient(const float* weights, const float* energy_gradient, float* out) const;
};

/// Row i of `out` is the sum of the `rows` under band i, weighted. All rows have `width` values.
void mix_rows(std::span<const Band> bands, const float* weights, const float* rows, Index width, float* out);

}  // namespace sonoflow::kernels
