// Joining the shards of a run.
#pragma once

#include "engine/run/run_output.hpp"

namespace sonoflow {

/// Writes what one run would have, journal and failure list included. Each of `shards` is the output
/// of a shard, or a folder that several wrote to, which may also be `output`.
/// Throws, before writing, if a shard is missing, unfinished, altered or of another run, or if the guard objects.
RunResult merge_shards(const std::vector<std::string>& shards, const fs::path& output, OutputGuard& guard);

}  // namespace sonoflow
