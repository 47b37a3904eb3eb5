// How much memory a job or container may use before it is killed.
#pragma once

#include <optional>

#include "engine/support/files.hpp"

namespace sonoflow {

struct MemoryLimit {
  double bytes = 0;
  std::string source;  // for messages
};

/// The lowest that Slurm's variables or this process's control groups set. /proc and /sys are sought under `root`.
std::optional<MemoryLimit> memory_limit(const fs::path& root = "/");

}  // namespace sonoflow
