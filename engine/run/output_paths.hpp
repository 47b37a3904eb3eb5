// Where a run's files go.
#pragma once

#include "engine/data/shard.hpp"
#include "engine/storage/journal.hpp"

namespace sonoflow {

struct OutputPaths {
  fs::path output;  // empty for standard output
  bool is_folder = false;
  Shard shard{};

  /// Standard output, a pipe or a device. It has no journal and no failure list.
  bool is_pipe() const {
    std::error_code error;
    return output.empty() || fs::is_other(output, error);
  }

  fs::path journal() const {
    return is_folder ? output / (Journal::name_in_folder + shard.suffix()) : Journal::beside(output);
  }

  fs::path failure_list() const {
    if (is_folder) return output / ("sonoflow-failures" + shard.suffix() + ".csv");
    return output.string() + ".failures.csv";
  }
};

}  // namespace sonoflow
