// The one rule for every file that a command replaces or removes.
//
// A command may replace a file only if sonoflow wrote it for the same kind of job, it is unchanged, and it holds no
// result that the command will not make again. --overwrite lifts those three conditions. Nothing lifts the fourth:
// the command must not read the file.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "engine/support/files.hpp"

namespace sonoflow {

/// What is known of a file that stands where a command wants to write.
class Provenance {
 public:
  /// Written for this kind of job and unchanged, with only results that are made again.
  static Provenance own() { return Provenance(""); }
  static Provenance foreign() { return Provenance("sonoflow has no record of writing it"); }
  static Provenance changed() { return Provenance("it has been changed since sonoflow wrote it"); }
  /// `job` is a command, such as "crossval".
  static Provenance other_job(const std::string& job) { return Provenance("`sonoflow " + job + "` wrote it"); }
  /// `results` completes "it holds ...".
  static Provenance other_results(const std::string& results) {
    return Provenance("it holds " + results + ", which this command would not make again");
  }

  /// Empty for `own`.
  const std::string& reason_to_keep() const { return reason_; }

 private:
  explicit Provenance(std::string reason) : reason_(std::move(reason)) {}

  std::string reason_;
};

/// Any thread may ask it, once all `protect` and `claim` calls have been made.
class OutputGuard {
 public:
  explicit OutputGuard(bool overwrite) : overwrite_(overwrite) {}

  /// Names files that the command reads. Empty names and those of no file are ignored.
  void protect(const std::vector<std::string>& files);
  void protect_paths(const std::vector<fs::path>& files);

  /// Names a file that the command is going to write. Throws if it has been named before, by another option.
  void claim(const fs::path& file);

  bool overwrites() const { return overwrite_; }

  /// A sentence that names the file and says why it must stay; empty if it may be replaced or removed.
  /// There is no objection to a path with nothing at it, nor to a pipe or a device.
  std::string objection(const fs::path& file, const Provenance& provenance) const;
  /// Throws that objection as a UsageError.
  void require(const fs::path& file, const Provenance& provenance) const;

 private:
  /// Null if the command does not read this file, under any name.
  const std::string* input_at(const fs::path& file) const;

  bool overwrite_;
  std::vector<std::string> inputs_;
  std::set<std::string> claimed_;

  // The inputs are looked at only once an output exists, as there may be millions.
  mutable std::mutex mutex_;
  mutable std::size_t identified_ = 0;
  mutable std::map<std::pair<std::uint64_t, std::uint64_t>, std::size_t> inputs_by_inode_;
};

/// Also true of a link that leads nowhere.
bool is_occupied(const fs::path& path);

/// The absolute path of a file, with the links among its folders resolved.
std::string real_path(const fs::path& file);

}  // namespace sonoflow
