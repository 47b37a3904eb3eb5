// What a run would cost, from a timed sample of its inputs.
#pragma once

#include "engine/data/inputs.hpp"
#include "engine/run/writer.hpp"

namespace sonoflow {

/// Scaled from the sample to all inputs by their sizes.
struct Estimate {
  /// Takes a few seconds, and writes nothing.
  Estimate(CompiledModels& compiled_models, const GraphNode& writer, const Inputs& inputs);

  Index sampled = 0, failed = 0;  // files
  double input_bytes = 0, audio_hours = 0, core_hours = 0, output_bytes = 0;
};

}  // namespace sonoflow
