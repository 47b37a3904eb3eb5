#include "engine/run/run.hpp"

#include "engine/api/context.hpp"

namespace sonoflow {

RunResult run(const RunOptions& options, const CallOptions& call) {
  RunResult result;
  with_context(call, [&](CallContext& context) { result = run_model(options, context.registry, context.guard); });
  return result;
}

}  // namespace sonoflow
