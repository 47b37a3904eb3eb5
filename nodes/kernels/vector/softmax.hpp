// From scores to probabilities. An output may be the same array as an input; NaN stays NaN.
#pragma once

#include <sonoflow/tensor.hpp>

namespace sonoflow::kernels {

/// Of each row; `rows.inner` is 1.
void softmax(const float* scores, Extents rows, float* out);
void log_softmax(const float* scores, Extents rows, float* out);

/// Takes the gradient of a softmax's results back to its scores.
void softmax_gradient(const float* probabilities, const float* output_gradient, Extents rows, float* out);
void log_softmax_gradient(const float* logs, const float* output_gradient, Extents rows, float* out);

/// The sum of the cross-entropies of sigmoid(score) and its target.
float binary_cross_entropy(const float* scores, const float* targets, Index count);

}  // namespace sonoflow::kernels
