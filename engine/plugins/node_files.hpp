// Where the files that a node names are, and which ones a model holds it to.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "engine/support/files.hpp"

namespace sonoflow {

/// What a node has read, as a model keeps it.
struct UsedFiles {
  std::map<std::string, std::string> texts{};    // the content of its TOML files, by the names that it gave
  std::string weights_name{}, weights_sha256{};  // of its pretrained weights; empty for none
  std::vector<fs::path> weights_places{};        // where those may be, if they are a local file
};

struct NodeFiles {
  fs::path folder{};  // of the file that gives the node its type
  std::map<std::string, fs::path>
      written_in{};        // for each text among its settings, the folder of the file that holds it
  UsedFiles trained{};     // these are preferred to other files of the same names
  bool is_pinned = false;  // it may use no others

  /// The files that `name` may stand for, the likeliest first: beside the file that holds the name, in the current
  /// folder, and in `folder`.
  std::vector<fs::path> find(const std::string& name) const;
  /// For each text among its settings that names a file, the canonical path of the likeliest.
  std::map<std::string, fs::path> named_files() const;
};

/// A read-only file with this content, which lasts as long as the process.
fs::path file_in_memory(const std::string& content);

}  // namespace sonoflow
