// A data set made ready for one graph: settled reader, clips, prepared network.
#pragma once

#include "engine/data/dataset.hpp"
#include "engine/runtime/network.hpp"
#include "engine/runtime/targets.hpp"

namespace sonoflow {

struct Clip {
  int row;  // in the data set
  Index index;
};

class ClipSet {
 public:
  /// Settles the reader by the development files' headers. The network is prepared, but not loaded.
  ClipSet(Graph unsettled, Dataset data, std::vector<Recording> probed);
  ClipSet(const ClipSet&) = delete;
  ClipSet& operator=(const ClipSet&) = delete;

  const Dataset dataset;
  std::vector<Recording> recordings;  // for each row
  const Graph graph;
  const Reader reader;
  Network network;
  std::vector<Clip> clips;
  std::vector<std::string> file_versions;  // for each row

  /// Those that a model of it has: the data's or, if it takes none, a teacher's.
  const std::vector<std::string>& labels() const {
    return dataset.targets == TargetKind::none ? graph.labels : dataset.labels;
  }

  /// Such as "400 clips of 5 s, at 44100 Hz with 1 channel(s)".
  std::string summary() const;

  /// Positions in `clips`.
  std::vector<int> clips_of(const Rows& rows) const;
  /// For each clip and frame: its number, or its class's weight (1, if none are given) and 0 for the other classes.
  Targets targets(std::span<const int> chosen, std::span<const float> class_weights) const;
  /// Weights that give each class among these clips the same total, and that average 1.
  std::vector<float> balancing_weights(const std::vector<int>& chosen) const;

 private:
  /// Throws if the graph cannot learn from the data's targets.
  void check_targets() const;

  std::vector<int> first_clips_;  // for each row, and one past the last
};

}  // namespace sonoflow
