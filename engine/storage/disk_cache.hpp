// Tensors on disk, each under a digest of everything that determines it.
#pragma once

#include <mutex>
#include <vector>

#include "engine/support/buffer.hpp"
#include "engine/support/files.hpp"

namespace sonoflow {

/// Threads and processes may share one. It never fails: what it cannot give is computed again.
class DiskCache {
 public:
  /// With a capacity of 0 it holds nothing.
  DiskCache(fs::path folder, std::uintmax_t capacity) : folder_(std::move(folder)), capacity_(capacity) {}

  static fs::path default_folder();

  /// Null if the entry is missing or damaged.
  Buffer load(const std::string& key, Index count) const;
  /// Makes room by removing the entries that have gone unused longest, but none used since this
  /// cache was opened: those would only push each other out, epoch after epoch.
  void store(const std::string& key, const float* values, Index count);

  struct Entry {
    fs::file_time_type used;
    std::uintmax_t size;
    fs::path path;
  };

  /// With what killed processes left half written. Other files in the folder are not the cache's.
  std::vector<Entry> entries() const;

 private:
  fs::path path_of(const std::string& key) const;
  void scan();
  bool reserve(std::uintmax_t bytes);

  fs::path folder_;
  std::uintmax_t capacity_;
  fs::file_time_type opened_ = fs::file_time_type::clock::now();

  std::mutex mutex_;
  bool unwritable_ = false;
  std::uintmax_t size_ = 0;
  std::uintmax_t until_scan_ = 0;   // bytes to store before looking at what other processes have added
  std::vector<Entry> old_entries_;  // the oldest last
};

}  // namespace sonoflow
