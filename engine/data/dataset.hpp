// Labelled recordings, from a folder of class folders or from a table.
#pragma once

#include "engine/runtime/reader.hpp"

namespace sonoflow {

struct Example {
  std::string path;
  int label = 0;        // among the data set's
  std::string fold{};   // empty if the data set has no folds
  std::string group{};  // examples of one recording share it; else the path
};

/// Positions in a data set's examples.
using Rows = std::vector<int>;

struct Dataset {
  std::vector<Example> examples;
  std::vector<std::string> labels;  // sorted
  bool has_folds = false, has_groups = false;

  std::vector<std::string> paths() const;
  Rows all_rows() const;
};

/// Says on the console which columns it chose.
Dataset load_dataset(const fs::path& path, const Reader& reader);

/// Throws one error that names the files that cannot be read.
std::vector<Recording> probe_all(const Dataset& dataset, const Reader& reader);

}  // namespace sonoflow
