// Pooled memory for tensors.
#pragma once

#include <memory>
#include <sonoflow/spec.hpp>
#include <span>

namespace sonoflow {

/// Aligned to 64 bytes; null if memory has run out.
void* pool_allocate(std::size_t bytes) noexcept;
void pool_release(void* memory) noexcept;

using Buffer = std::shared_ptr<float[]>;

/// Uninitialised.
Buffer make_buffer(Index count);
Buffer make_zeros(Index count);
Buffer make_copy(const float* values, Index count);

/// No tensor of one clip, and no weight, may have more elements.
inline constexpr Index max_tensor_size = Index{1} << 31;

/// The product of the sizes, without any_length; refused above the limit.
Index checked_size(std::span<const Index> shape);

}  // namespace sonoflow
