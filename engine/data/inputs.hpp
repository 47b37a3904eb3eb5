// From the files, folders and lists on a command line to the files to read.
#pragma once

#include "engine/runtime/reader.hpp"

namespace sonoflow {

class Inputs {
 public:
  /// An argument is a file, a folder, a list of paths (.txt, .lst) or a table with a file column
  /// (.csv, .tsv). A file that is named twice is read once. Or the one argument holds what `frozen` gave.
  /// A search passes over `run`'s own results in the folder `output`, unless that is the folder that it searches.
  Inputs(const std::vector<std::string>& arguments, const Reader& reader, const fs::path& output = {});

  std::vector<std::string> paths;
  Index skipped = 0;

  /// In bytes; 0 for a file that is missing.
  std::vector<Index> sizes() const;
  /// The paths and sizes as a file's bytes, so that later processes see the same ones without searching.
  std::string frozen() const;
  static constexpr const char* frozen_extension = ".sonoflow-inputs";

  /// For each input a relative path of its own, with the new extension, that mirrors the folders given.
  std::vector<fs::path> mirrored(const std::string& extension) const;
  /// The inputs, and the lists that named them.
  std::vector<std::string> files_read() const;

 private:
  void thaw(const fs::path& file);
  void include_in_root(const fs::path& folder);

  std::vector<std::string> lists_;
  std::vector<Index> frozen_sizes_;
  fs::path root_;  // the deepest folder that holds all arguments
};

}  // namespace sonoflow
