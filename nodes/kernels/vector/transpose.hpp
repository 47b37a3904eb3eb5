#pragma once

#include <sonoflow/tensor.hpp>

namespace sonoflow::kernels {

/// From [outer][size][inner] to [outer][inner][size].
void transpose(const float* from, Extents extents, float* to);

}  // namespace sonoflow::kernels
