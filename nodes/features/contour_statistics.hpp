// The 100 statistics that the 2013 ComParE set takes of one contour. docs/ren-2018.md lists them.
#pragma once

#include <sonoflow/spec.hpp>

namespace sonoflow::kernels {

inline constexpr Index functional_count = 100;

/// `step` is the seconds between frames.
void compute_functionals(const float* contour, Index frames, double step, float* out);

}  // namespace sonoflow::kernels
