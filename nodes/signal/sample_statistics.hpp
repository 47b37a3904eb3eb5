// Sums over a stretch of audio samples.
#pragma once

#include <sonoflow/spec.hpp>

namespace sonoflow::kernels {

double sum_of_squares(const float* samples, Index count);

/// How many neighbours differ in sign. As in librosa, a sample within 1e-10 of zero counts as positive.
Index count_crossings(const float* samples, Index count);

}  // namespace sonoflow::kernels
