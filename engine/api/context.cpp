#include "engine/api/context.hpp"

#include "engine/storage/own_files.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/notify.hpp"
#include "engine/support/profile.hpp"
#include "engine/support/threads.hpp"

namespace sonoflow {

int threads_or_all(int threads) { return threads > 0 ? threads : available_threads(); }

void with_context(const CallOptions& options, const std::function<void(CallContext&)>& work) {
  if (options.threads < 0)
    throw UsageError(fmt::format("threads is {}, but must be 0, for all cores, or more", options.threads));
  Observer standard_error;
  Observer& observer = options.observer != nullptr ? *options.observer : standard_error;
  notify::with_observer(observer, threads_or_all(options.threads), [&] {
    CallContext context{options, Registry::with(options.plugins), OutputGuard(options.overwrite)};
    for (const auto& [name, type] : context.registry.types()) context.guard.protect({type.library});
    std::optional<OwnFiles> trace;
    std::optional<profile::Tracing> tracing;
    if (!options.trace.empty()) {
      trace = OwnFiles::at(options.trace, "--trace", context.guard);
      tracing.emplace();
    }
    {
      const profile::Detail whole("command");
      work(context);
    }
    if (trace) trace->write(options.trace, profile::trace());
  });
}

}  // namespace sonoflow
