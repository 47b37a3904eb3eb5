// `run`: from a model and its inputs to the outputs of its writers.
#pragma once

#include <sonoflow/run.hpp>

#include "engine/plugins/registry.hpp"
#include "engine/storage/output_guard.hpp"

namespace sonoflow {

/// What the public `run` does, once it has threads, plugins and a guard.
RunResult run_model(const RunOptions& options, const Registry& registry, OutputGuard& guard);

/// Whether the options ask for raw samples on standard input.
bool is_live(const RunOptions& options);

}  // namespace sonoflow
