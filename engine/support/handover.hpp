// Tells ThreadSanitizer where TBB passes work between threads, which it cannot see inside the compiled library.
#pragma once

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace sonoflow {

#ifdef __SANITIZE_THREAD__
inline void hand_over(const void* work) { __tsan_release(const_cast<void*>(work)); }
inline void take_over(const void* work) { __tsan_acquire(const_cast<void*>(work)); }
#else
inline void hand_over(const void* /*work*/) {}
inline void take_over(const void* /*work*/) {}
#endif

}  // namespace sonoflow
