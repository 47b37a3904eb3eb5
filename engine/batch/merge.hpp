// Joining the shards of a run.
#pragma once

#include "engine/batch/run.hpp"

namespace sonoflow {

/// Writes what one run would have, journal and failure list included. Each of `shards` is the output
/// of a shard, or a folder that several wrote to, which may also be `output`.
/// Throws, before writing, if a shard is missing, unfinished, damaged or of another run.
Account merge_shards(const std::vector<std::string>& shards, const fs::path& output);

/// The journals that shards keep for this output.
std::vector<fs::path> shard_journals(const fs::path& output);

}  // namespace sonoflow
