// TBB owns all parallelism, so oneDNN must not start threads of its own.
#pragma once

#include <oneapi/dnnl/dnnl.h>

#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_THREADPOOL
#include <oneapi/dnnl/dnnl_threadpool.h>
#elif DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP
#include <omp.h>
#elif DNNL_CPU_RUNTIME != DNNL_RUNTIME_SEQ
#error \
    "oneDNN must be built for a thread pool, for OpenMP or for one thread; its TBB build would cut work by the thread count"
#endif

namespace sonoflow::kernels {

/// Both settings belong to the calling thread.
inline void hold_onednn_to_this_thread() {
#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_THREADPOOL
  dnnl_threadpool_interop_set_max_concurrency(1);
#elif DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP
  omp_set_num_threads(1);
#endif
}

}  // namespace sonoflow::kernels
