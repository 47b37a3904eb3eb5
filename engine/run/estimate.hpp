// What a run would cost, from a timed sample of its inputs.
#pragma once

#include <sonoflow/spec.hpp>

#include "engine/run/run.hpp"

namespace sonoflow {

/// Scaled from the sample to all inputs by their sizes.
struct Estimate {
  Index files = 0;
  Index sampled = 0, failed = 0;  // files
  double input_bytes = 0, audio_hours = 0, core_hours = 0, output_bytes = 0;
};

/// Takes a few seconds, and writes nothing.
Estimate estimate_run(const RunOptions& options, const Registry& registry);

}  // namespace sonoflow
