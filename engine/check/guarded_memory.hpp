// Memory that shows a node's mistakes with it. It starts as NaN, and has guard values on both sides.
#pragma once

#include "engine/runtime/batch.hpp"

namespace sonoflow::check {

/// The usual services, except that `allocate` gives guarded memory.
const sono_host* guarded_host();

Buffer guarded_buffer(Index count);
Buffer guarded_copy(const float* values, Index count);
/// Of the same shape, and full of NaN.
Batch guarded_like(const Batch& batch);

/// Whether the guards of a buffer from `guarded_host` have been written to. It mends them.
bool was_overrun(const Buffer& buffer);
/// Whether that has happened to memory that was released since the last call.
bool released_memory_was_overrun();

}  // namespace sonoflow::check
