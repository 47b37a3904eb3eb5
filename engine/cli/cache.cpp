#include "engine/cli/commands.hpp"
#include "engine/support/errors.hpp"

namespace sonoflow::cli {

ExitCode cache(const Options& options, const Registry& /*registry*/) {
  const std::vector<DiskCache::Entry> entries = DiskCache(options.cache, 0).entries();
  double gigabytes = 0;
  for (const DiskCache::Entry& entry : entries) gigabytes += static_cast<double>(entry.size) / 1e9;
  if (options.action != "clear") {
    fmt::print("{}: {} entries, {:.3f} GB; the cap is {} GB\n", options.cache, entries.size(), gigabytes,
               options.cache_gigabytes);
    return all_done;
  }
  for (const DiskCache::Entry& entry : entries) {
    std::error_code error;
    if (!fs::remove(entry.path, error) && error)
      throw Error("cannot remove {}: {}", entry.path.string(), error.message());
  }
  fmt::print("{}: removed {} entries, {:.3f} GB\n", options.cache, entries.size(), gigabytes);
  return all_done;
}

}  // namespace sonoflow::cli
