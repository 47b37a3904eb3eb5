#include "engine/check/guarded_memory.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "engine/runtime/node_call.hpp"

namespace sonoflow::check {
namespace {

// A block holds its size, a guard, the values and another guard.
constexpr Index size_field = 16;           // floats, which keeps the values aligned to 64 bytes
constexpr Index guard_size = 1024;         // floats: more than a row of the harness's inputs
constexpr float guard_value = 0.0012345F;  // finite and small, so that adding to it changes it

std::atomic<bool> overrun_seen = false;

float* block_of(void* values) { return static_cast<float*>(values) - guard_size - size_field; }

std::array<std::span<float>, 2> guards_of(void* values) {
  Index count = 0;
  std::memcpy(&count, block_of(values), sizeof(count));
  auto* first = static_cast<float*>(values);
  return {std::span(first - guard_size, guard_size), std::span(first + count, guard_size)};
}

void* allocate_guarded(std::size_t bytes) noexcept {
  const Index count = ceil_div(static_cast<Index>(bytes), sizeof(float));
  auto* block = static_cast<float*>(pool_allocate((size_field + 2 * guard_size + count) * sizeof(float)));
  if (block == nullptr) return nullptr;
  std::memcpy(block, &count, sizeof(count));
  float* values = block + size_field + guard_size;
  std::fill_n(values, count, NAN);
  for (const std::span<float> guard : guards_of(values)) std::fill(guard.begin(), guard.end(), guard_value);
  return values;
}

bool mend_guards(void* values) {
  bool was_written = false;
  for (const std::span<float> guard : guards_of(values)) {
    if (std::count(guard.begin(), guard.end(), guard_value) == guard_size) continue;
    was_written = true;
    std::fill(guard.begin(), guard.end(), guard_value);
  }
  return was_written;
}

void release_guarded(void* values) noexcept {
  if (values == nullptr) return;
  if (mend_guards(values)) overrun_seen = true;
  pool_release(block_of(values));
}

}  // namespace

const sono_host* guarded_host() {
  static const sono_host table = [] {
    sono_host host = *host_services();
    host.allocate = allocate_guarded;
    host.release = release_guarded;
    return host;
  }();
  return &table;
}

Buffer guarded_buffer(Index count) { return allocate(*guarded_host(), count); }

Buffer guarded_copy(const float* values, Index count) {
  const Buffer copy = guarded_buffer(count);
  std::copy_n(values, count, copy.get());
  return copy;
}

Batch guarded_like(const Batch& batch) { return {batch.all(), guarded_buffer(batch.size())}; }

bool was_overrun(const Buffer& buffer) { return buffer && mend_guards(buffer.get()); }

bool released_memory_was_overrun() { return overrun_seen.exchange(false); }

}  // namespace sonoflow::check
