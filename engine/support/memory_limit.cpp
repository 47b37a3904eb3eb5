#include "engine/support/memory_limit.hpp"

#include <algorithm>
#include <fstream>
#include <vector>

#include "engine/support/environment.hpp"

namespace sonoflow {
namespace {

/// 0 if it is not set.
double number_in(const char* variable) { return std::strtod(environment(variable).c_str(), nullptr); }

/// Slurm counts in MiB, and 0 means all of a node's memory.
void add_slurm_limits(std::vector<MemoryLimit>& limits) {
  constexpr double mebibyte = 1 << 20;
  limits.push_back({number_in("SLURM_MEM_PER_NODE") * mebibyte, "SLURM_MEM_PER_NODE"});
  double cpus = number_in("SLURM_CPUS_ON_NODE");
  if (cpus <= 0) cpus = std::max(number_in("SLURM_CPUS_PER_TASK"), 1.0);
  limits.push_back({number_in("SLURM_MEM_PER_CPU") * cpus * mebibyte, "SLURM_MEM_PER_CPU"});
}

/// A group is also bound by the limits of the groups above it.
void add_group_limits(const fs::path& mount, const fs::path& group, const char* file,
                      std::vector<MemoryLimit>& limits) {
  for (fs::path level = group.relative_path();; level = level.parent_path()) {
    double bytes = 0;  // stays 0 if there is no such file, or if it says "max"
    std::ifstream(mount / level / file) >> bytes;
    limits.push_back({bytes, "the control group"});
    if (level.empty()) return;
  }
}

/// /proc/self/cgroup has a line "NUMBER:CONTROLLERS:PATH" for each hierarchy. Version 2 names no controllers.
void add_cgroup_limits(const fs::path& root, std::vector<MemoryLimit>& limits) {
  const fs::path mount = root / "sys/fs/cgroup";
  std::ifstream lines(root / "proc/self/cgroup");
  std::string number, controllers, group;
  while (std::getline(lines, number, ':') && std::getline(lines, controllers, ':') && std::getline(lines, group)) {
    if (controllers.empty()) add_group_limits(mount, group, "memory.max", limits);
    if (controllers == "memory") add_group_limits(mount / "memory", group, "memory.limit_in_bytes", limits);
  }
}

}  // namespace

std::optional<MemoryLimit> memory_limit(const fs::path& root) {
  std::vector<MemoryLimit> limits;
  add_slurm_limits(limits);
  add_cgroup_limits(root, limits);
  std::erase_if(limits, [](const MemoryLimit& limit) { return limit.bytes <= 0; });
  if (limits.empty()) return std::nullopt;
  return std::ranges::min(limits, {}, &MemoryLimit::bytes);
}

}  // namespace sonoflow
