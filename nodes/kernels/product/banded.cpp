#include "nodes/kernels/product/banded.hpp"

#include <algorithm>

#include "nodes/kernels/vector/pointwise.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/kernels/product/banded.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

// Frames that share each load of the weights.
constexpr int frames_together = 8;

void apply_bands(const BandedProduct& product, const float* weights, const float* spectra, float* energies) {
  const Index bins = product.bins;
  for_each_block<frames_together>(product.frames, [&](Index frame, auto count) {
    float* out = energies + frame;
    for (const Band& band : product.bands) {
      const float* x = spectra + frame * bins + band.first_bin;
      const float* w = weights + band.first_weight;
      Vector sums[count()];
      for (Vector& sum : sums) sum = zero();
      for_each_vector(band.size, [&](Index i, auto at) {
        const Vector weight = at.load(w + i);
        for (int t = 0; t < count(); ++t) sums[t] = hn::MulAdd(weight, at.load(x + t * bins + i), sums[t]);
      });
      for (int t = 0; t < count(); ++t) out[t] = total(sums[t]);
      out += product.energy_stride;
    }
  });
}

void add_band_gradients(const BandedProduct& product, const float* spectra, const float* energy_gradient,
                        float* weight_gradient) {
  const Index bins = product.bins;
  for_each_block<frames_together>(product.frames, [&](Index frame, auto count) {
    const float* gradient = energy_gradient + frame;
    for (const Band& band : product.bands) {
      const float* x = spectra + frame * bins + band.first_bin;
      float* out = weight_gradient + band.first_weight;
      Vector factors[count()];
      for (int t = 0; t < count(); ++t) factors[t] = splat(gradient[t]);
      for_each_vector(band.size, [&](Index i, auto at) {
        Vector sum = at.load(out + i);
        for (int t = 0; t < count(); ++t) sum = hn::MulAdd(factors[t], at.load(x + t * bins + i), sum);
        at.store(sum, out + i);
      });
      gradient += product.energy_stride;
    }
  });
}

void mix_rows(std::span<const Band> bands, const float* weights, const float* rows, Index width, float* out) {
  for (const Band band : bands) {
    for_each_vector(width, [=](Index i, auto at) {
      Vector sum = zero();
      for (Index k = 0; k < band.size; ++k)
        sum = hn::MulAdd(splat(weights[band.first_weight + k]), at.load(rows + (band.first_bin + k) * width + i), sum);
      at.store(sum, out + i);
    });
    out += width;
  }
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

void mix_rows(std::span<const Band> bands, const float* weights, const float* rows, Index width, float* out) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(mix_rows)(bands, weights, rows, width, out);
}

void BandedProduct::apply(const float* weights, const float* spectra, float* energies) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(apply_bands)(*this, weights, spectra, energies);
}

void BandedProduct::add_weight_gradient(const float* spectra, const float* energy_gradient,
                                        float* weight_gradient) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(add_band_gradients)(*this, spectra, energy_gradient, weight_gradient);
}

void BandedProduct::spectrum_gradient(const float* weights, const float* energy_gradient, float* out) const {
  std::fill_n(out, frames * bins, 0.0F);
  for (Index frame = 0; frame < frames; ++frame) {
    const float* gradient = energy_gradient + frame;
    for (const Band& band : bands) {
      add_scaled(weights + band.first_weight, *gradient, out + frame * bins + band.first_bin, band.size);
      gradient += energy_stride;
    }
  }
}

}  // namespace sonoflow::kernels
#endif
