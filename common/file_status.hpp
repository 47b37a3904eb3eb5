// What the file system says of a file, and with it the one test of whether a file may have changed.
#pragma once

#include <sys/stat.h>

#include <compare>
#include <cstdint>

namespace sonoflow {

/// While these stay the same, a file has not been touched, so what was learnt from it still holds.
/// Times are nanoseconds since 1970.
struct FileStamp {
  std::int64_t size = 0;
  std::int64_t modified = 0;
  std::int64_t changed = 0;  // the last change of any kind, which no tool can set back
  auto operator<=>(const FileStamp&) const = default;
};

struct FileStatus {
  std::uint64_t device = 0, inode = 0;  // which file it is; a cluster's machines may number it differently
  std::int64_t size = 0, modified = 0, changed = 0;

  FileStamp stamp() const { return {.size = size, .modified = modified, .changed = changed}; }
  auto operator<=>(const FileStatus&) const = default;
};

inline FileStatus to_file_status(const struct stat& status) {
  const auto nanoseconds = [](const timespec& time) {
    constexpr std::uint64_t per_second = 1'000'000'000;  // unsigned, so that an absurd date wraps round
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * per_second + time.tv_nsec);
  };
  return {.device = status.st_dev,
          .inode = status.st_ino,
          .size = status.st_size,
          .modified = nanoseconds(status.st_mtim),
          .changed = nanoseconds(status.st_ctim)};
}

}  // namespace sonoflow
