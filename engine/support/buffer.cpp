#include "engine/support/buffer.hpp"

#include <oneapi/tbb/scalable_allocator.h>
#include <oneapi/tbb/spin_mutex.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <new>
#include <shared_mutex>
#include <vector>

#include "engine/support/errors.hpp"
#include "engine/support/platform.hpp"

namespace sonoflow {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)  // they cannot see into the pool
void* pool_allocate(std::size_t bytes) noexcept { return operator new(bytes, std::align_val_t{64}, std::nothrow); }
void pool_release(void* memory) noexcept { operator delete(memory, std::align_val_t{64}); }
#else
namespace {

constexpr std::size_t header_bytes = 64;  // holds the block's size
constexpr std::size_t page_bytes = 4096;
constexpr std::size_t small_bytes = 2 * page_bytes;  // TBB's allocator keeps these for each thread itself
constexpr std::size_t huge_bytes = std::size_t{1024} * 1024;
constexpr std::size_t sizes_per_octave = 8;  // few, so that clips of similar lengths share blocks

thread_local bool thread_has_ended = false;  // static objects may still free their tensors then

/// A thread's latest large blocks. TBB's allocator hands those back to the system between minibatches, and faulting
/// them in again makes training a DCNN 8 % slower. mimalloc can match this class's speed, but takes 60 to 80 % more
/// memory for a run.
class RecentBlocks {
 public:
  RecentBlocks() {
    blocks_.reserve(most_blocks + 1);
    const std::unique_lock lock(all().mutex);
    all().threads.push_back(this);
  }
  RecentBlocks(const RecentBlocks&) = delete;
  RecentBlocks& operator=(const RecentBlocks&) = delete;
  ~RecentBlocks() {
    thread_has_ended = true;
    const std::unique_lock lock(all().mutex);
    std::erase(all().threads, this);
    for (const auto& [size, block] : blocks_) scalable_aligned_free(block);
  }

  /// One of this size, or null. Results are often freed by another thread than made them, and would
  /// pile up there, so it also looks in the other threads' lists.
  void* take(std::size_t size) {
    if (void* block = take_own(size)) return block;
    const std::shared_lock lock(all().mutex);
    for (RecentBlocks* other : all().threads) {
      if (other == this) continue;
      if (void* block = other->take_own(size)) return block;
    }
    return nullptr;
  }

  void keep(std::size_t size, void* block) {
    const std::scoped_lock lock(mutex_);
    blocks_.emplace_back(size, block);
    bytes_ += size;
    while (bytes_ > most_bytes || blocks_.size() > most_blocks) {
      const auto [oldest_size, oldest] = blocks_.front();
      blocks_.erase(blocks_.begin());
      bytes_ -= oldest_size;
      scalable_aligned_free(oldest);
    }
  }

 private:
  using Block = std::pair<std::size_t, void*>;
  static constexpr std::size_t most_blocks = 256;
  static constexpr std::size_t most_bytes = std::size_t{96} * 1024 * 1024;

  struct All {
    std::shared_mutex mutex;
    std::vector<RecentBlocks*> threads;
  };
  static All& all() {
    static All& never_destroyed = *new All;  // TBB's workers outlive main
    return never_destroyed;
  }

  /// The latest, since it is the likeliest to be in cache.
  void* take_own(std::size_t size) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(blocks_.rbegin(), blocks_.rend(), size, &Block::first);
    if (found == blocks_.rend()) return nullptr;
    void* block = found->second;
    blocks_.erase(std::next(found).base());
    bytes_ -= size;
    return block;
  }

  tbb::spin_mutex mutex_;
  std::vector<Block> blocks_;  // the oldest first
  std::size_t bytes_ = 0;
};

thread_local RecentBlocks recent;

bool is_kept(std::size_t size) { return size > small_bytes && !thread_has_ended; }

void* new_block(std::size_t size) {
  if (size < huge_bytes) return scalable_aligned_malloc(size, header_bytes);
  void* block = scalable_aligned_malloc(size, page_bytes);
  if (block != nullptr) platform::prefer_huge_pages(block, size);
  return block;
}

}  // namespace

void* pool_allocate(std::size_t bytes) noexcept {
  if (bytes > SIZE_MAX / 2) return nullptr;
  const std::size_t step = std::bit_floor(bytes + header_bytes) / sizes_per_octave;
  const std::size_t size = (bytes + header_bytes + step - 1) / step * step;
  void* block = is_kept(size) ? recent.take(size) : nullptr;
  if (block == nullptr) block = new_block(size);
  if (block == nullptr) return nullptr;
  *static_cast<std::size_t*>(block) = size;
  return static_cast<char*>(block) + header_bytes;
}

void pool_release(void* memory) noexcept {
  if (memory == nullptr) return;
  void* block = static_cast<char*>(memory) - header_bytes;
  const std::size_t size = *static_cast<std::size_t*>(block);
  if (is_kept(size)) {
    recent.keep(size, block);
  } else {
    scalable_aligned_free(block);
  }
}
#endif

Index checked_size(std::span<const Index> shape) {
  Index size = 1;
  for (const Index each : shape) {
    if (each == any_length) continue;
    if (each < 1) throw Error(fmt::format("would make an empty tensor of {}", shape));
    if (each > max_tensor_size / size)
      throw Error(fmt::format("would make a tensor of {}; the limit is {} values", shape, max_tensor_size));
    size *= each;
  }
  return size;
}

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
