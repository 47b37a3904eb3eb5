// Pooled memory for tensors.
#pragma once

#include <memory>
#include <sonoflow/spec.hpp>

namespace sonoflow {

/// Aligned to 64 bytes; null if memory has run out.
void* pool_allocate(std::size_t bytes) noexcept;
void pool_release(void* memory) noexcept;

using Buffer = std::shared_ptr<float[]>;

/// Uninitialised.
Buffer make_buffer(Index count);
Buffer make_zeros(Index count);
Buffer make_copy(const float* values, Index count);

}  // namespace sonoflow
