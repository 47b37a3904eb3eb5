// One process's part of a batch: from a stream's results, through the writer, into the output.
#pragma once

#include "engine/data/inputs.hpp"
#include "engine/run/run_output.hpp"
#include "engine/runtime/pcm_format.hpp"

namespace sonoflow {

/// Where a run with these arguments writes. `output` is a file or, for a writer of a file for each input, a folder;
/// empty means standard output. Throws if that does not suit the writer.
OutputPaths output_paths(const GraphNode& writer, const Inputs& inputs, const fs::path& output, Shard shard);

/// Throws if a bundled writer's settings do not suit the graph's output, which would otherwise fail every input.
void try_writer(const CompiledModels& compiled_models, const GraphNode& writer);

/// Finds what earlier runs left at `paths`, and writes nothing. Throws if the guard forbids the run.
std::unique_ptr<RunOutput> open_output(const CompiledModels& compiled_models, const GraphNode& writer,
                                       const Inputs& inputs, const OutputPaths& paths, const OutputGuard& guard);

/// Does the output's pending inputs, and puts it in place.
RunSummary run_files(CompiledModels& compiled_models, const GraphNode& writer, RunOutput& output);

/// Writes the results of raw samples to standard output as they arrive.
RunSummary run_live(CompiledModels& compiled_models, const GraphNode& writer, int descriptor, const PcmFormat& format);

}  // namespace sonoflow
