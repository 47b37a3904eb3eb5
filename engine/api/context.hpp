// What one call of the library holds while it lasts.
#pragma once

#include <functional>
#include <sonoflow/call_options.hpp>

#include "engine/plugins/registry.hpp"
#include "engine/storage/output_guard.hpp"

namespace sonoflow {

struct CallContext {
  const CallOptions& options;
  Registry registry;
  OutputGuard guard;  // for all that the call writes
};

/// 0 stands for all cores.
int threads_or_all(int threads);

/// Runs `work` with the options' threads, observer, plugins and trace.
void with_context(const CallOptions& options, const std::function<void(CallContext&)>& work);

}  // namespace sonoflow
