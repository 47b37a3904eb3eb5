#pragma once

#include <sonoflow/host.hpp>
#include <sonoflow/tensor.hpp>
#include <span>

namespace sonoflow::kernels {

/// From [outer][size][inner] to [outer][inner][size].
void transpose(const float* from, Extents extents, float* to);
Scratch<> transposed_copy(Host host, const float* from, Extents extents);

/// Of one clip. Axis i of the result is axis order[i] of `from`.
void reorder_axes(Host host, const Tensor& from, std::span<const int> order, float* to);

}  // namespace sonoflow::kernels
