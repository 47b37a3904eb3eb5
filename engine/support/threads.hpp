// All parallel work runs on TBB, inside one `with_threads`.
#pragma once

#include <functional>
#include <sonoflow/spec.hpp>

namespace sonoflow {

/// The cores that this process may use.
int available_threads();

void with_threads(int threads, const std::function<void()>& work);
int current_threads();

/// While it waits, the caller takes on no other work, so it may hold a lock or thread-local state.
void parallel_for(Index count, const std::function<void(Index)>& body);

/// Treats denormal numbers as zero on this thread while it lasts; they can slow a loop a hundredfold.
class FlushDenormals {
 public:
  FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  unsigned saved_;
};

/// Holds Highway and oneDNN to AVX2 if SONOFLOW_MAX_ISA=avx2. Call before any thread starts.
void limit_instruction_set();

}  // namespace sonoflow
