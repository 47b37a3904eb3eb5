#include "engine/cli/commands.hpp"
#include "engine/storage/disk_cache.hpp"

namespace sonoflow::cli {

ExitCode cache(const Options& options, CallContext& /*context*/) {
  const CacheOptions& chosen = options.crossval.training.cache;
  const std::string folder = chosen.folder.empty() ? DiskCache::default_folder().string() : chosen.folder;
  const std::vector<DiskCache::Entry> entries = DiskCache(folder, 0).entries();
  double gigabytes = 0;
  for (const DiskCache::Entry& entry : entries) gigabytes += static_cast<double>(entry.size) / 1e9;
  if (options.action != "clear") {
    fmt::print("{}: {} entries, {:.3f} GB; the cap is {} GB\n", folder, entries.size(), gigabytes,
               chosen.disk_gigabytes);
    return all_done;
  }
  for (const DiskCache::Entry& entry : entries) {
    std::error_code error;
    if (!fs::remove(entry.path, error) && error)
      throw Error(fmt::format("cannot remove {}: {}", entry.path.string(), error.message()));
  }
  fmt::print("{}: removed {} entries, {:.3f} GB\n", folder, entries.size(), gigabytes);
  return all_done;
}

}  // namespace sonoflow::cli
