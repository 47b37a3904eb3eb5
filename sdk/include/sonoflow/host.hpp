// The host's services: threads, pooled memory and warnings.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <memory>
#include <new>
#include <sonoflow/spec.hpp>

namespace sonoflow {

/// Uninitialised pooled memory, aligned to 64 bytes.
template <class T = float>
using Scratch = std::unique_ptr<T[], void (*)(void*)>;

class Host {
 public:
  Host(const sono_host* table) : table_(table) {}

  /// Calls body(i) for i in [0, count) on any threads; rethrows the first exception.
  template <class Body>
  void parallel_for(Index count, const Body& body) const {
    struct Loop {
      const Body* body;
      std::atomic<bool> failed = false;
      std::exception_ptr error{};
    } loop{&body};
    table_->parallel_for(
        count,
        [](void* context, Index i) {
          auto& shared = *static_cast<Loop*>(context);
          try {
            if (!shared.failed) (*shared.body)(i);
          } catch (...) {
            if (!shared.failed.exchange(true)) shared.error = std::current_exception();
          }
        },
        &loop);
    if (loop.error) std::rethrow_exception(loop.error);
  }

  /// Calls body(first, size) for consecutive pieces of [0, count), each of `piece` but the last.
  template <class Body>
  void parallel_pieces(Index count, Index piece, const Body& body) const {
    parallel_for(ceil_div(count, piece), [&](Index i) { body(i * piece, std::min(piece, count - i * piece)); });
  }

  template <class T = float>
  Scratch<T> scratch(Index count) const {
    void* memory = table_->allocate(static_cast<std::size_t>(count) * sizeof(T));
    if (memory == nullptr) throw std::bad_alloc();
    return {static_cast<T*>(memory), table_->release};
  }

  template <class T = float>
  Scratch<T> zeros(Index count) const {
    Scratch<T> memory = scratch<T>(count);
    std::fill_n(memory.get(), count, T{});
    return memory;
  }

  template <class... Parts>
  void warn(const Parts&... parts) const {
    table_->warn(message(parts...).c_str());
  }

 private:
  const sono_host* table_;
};

}  // namespace sonoflow
