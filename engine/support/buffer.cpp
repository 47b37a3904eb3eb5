#include "engine/support/buffer.hpp"

#include <oneapi/tbb/scalable_allocator.h>

#include <algorithm>
#include <new>

namespace sonoflow {

#ifdef __SANITIZE_ADDRESS__  // the sanitizer cannot see into TBB's pools
void* pool_allocate(std::size_t bytes) noexcept { return operator new(bytes, std::align_val_t{64}, std::nothrow); }
void pool_release(void* memory) noexcept { operator delete(memory, std::align_val_t{64}); }
#else
void* pool_allocate(std::size_t bytes) noexcept { return scalable_aligned_malloc(std::max<std::size_t>(bytes, 1), 64); }
void pool_release(void* memory) noexcept { scalable_aligned_free(memory); }
#endif

Buffer make_buffer(Index count) {
  void* memory = pool_allocate(count * sizeof(float));
  if (memory == nullptr) throw std::bad_alloc();
  return {static_cast<float*>(memory), pool_release};
}

Buffer make_zeros(Index count) {
  Buffer buffer = make_buffer(count);
  std::fill_n(buffer.get(), count, 0.0F);
  return buffer;
}

Buffer make_copy(const float* values, Index count) {
  Buffer buffer = make_buffer(count);
  std::copy_n(values, count, buffer.get());
  return buffer;
}

}  // namespace sonoflow
