// Files that a command writes whole, such as reports, with a hidden record that makes them known as its own later.
#pragma once

#include <set>

#include "engine/storage/output_guard.hpp"

namespace sonoflow {

/// The files of one job. They are one result, so those of two commands are never left side by side.
class OwnFiles {
 public:
  /// For files in and below `folder`. `job` is the command's name, such as "crossval".
  static OwnFiles in(const fs::path& folder, std::string job, OutputGuard& guard);
  /// For just this file.
  static OwnFiles at(const fs::path& file, std::string job, OutputGuard& guard);

  /// Names all that the command is going to write; call it before any work. Throws if one of them cannot be written
  /// or may not be replaced, or if an earlier command's file would be left beside them.
  void reserve(const std::vector<fs::path>& files);

  /// Writes one of them. The first call removes the earlier command's files.
  void write(const fs::path& file, std::string_view bytes);

 private:
  struct Written {
    std::string job, name, digest;  // the name starts from the record's folder
  };

  OwnFiles(fs::path record, std::string job, OutputGuard& guard);

  std::string name_of(const fs::path& file) const;
  Provenance provenance_of(const std::string& name) const;
  void remove_earlier();
  void add_to_record(const Written& written) const;

  fs::path record_, folder_;
  std::string job_;
  OutputGuard* guard_;
  std::multimap<std::string, Written> earlier_;  // by name
  std::set<std::string> reserved_;
  bool has_begun_ = false;
};

}  // namespace sonoflow
