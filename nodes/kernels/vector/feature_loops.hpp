// Loops over data of [outer][feature][inner] that have one coefficient or one sum for each feature.
#pragma once

#include <sonoflow/tensor.hpp>

namespace sonoflow::kernels {

/// y = (x - centre) * gain + shift, then ReLU if asked.
struct Affine {
  const float* centre;
  const float* gain;
  const float* shift;
  bool relu = false;
};

/// Adds the sums of x to `sums` and those of x^2 to `sums + features`, with an error that does not
/// grow with the mean.
void add_moments(const float* x, Extents extents, double* sums);

void apply_affine(const Affine& affine, const float* x, Extents extents, float* y);

// These two take the gradient of the affine's result, and count it as 0 where the ReLU gave 0.

/// Adds the gradient's sums to `sums`, and those of gradient * (x - centre) to `sums + features`.
void add_gradient_sums(const Affine& affine, const float* x, const float* gradient, Extents extents, double* sums);

/// out = gradient * gain + (x - centre) * slopes + offsets, where `out` may be `gradient`.
void finish_gradient(const Affine& affine, const float* slopes, const float* offsets, const float* x,
                     const float* gradient, Extents extents, float* out);

}  // namespace sonoflow::kernels
