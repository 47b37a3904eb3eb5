// A data set made ready for one graph: settled reader, clips, prepared network.
#pragma once

#include "engine/data/dataset.hpp"
#include "engine/runtime/network.hpp"

namespace sonoflow {

struct Clip {
  int row;  // in the data set
  Index index;
};

class Corpus {
 public:
  /// Replaces "auto" in the reader's rate, channels and clip by what the files' headers suggest.
  Corpus(Graph unsettled, Dataset data);
  Corpus(const Corpus&) = delete;
  Corpus& operator=(const Corpus&) = delete;

  const Dataset dataset;
  std::vector<Recording> recordings;  // for each row
  const Graph graph;
  const Reader reader;
  Network network;
  std::vector<Clip> clips;

  /// Positions in `clips`.
  std::vector<int> clips_of(const Rows& rows) const;
  /// Class weights, for each clip.
  Batch targets(std::span<const int> chosen) const;

 private:
  Spec replan();

  std::vector<int> first_clips_;  // for each row, and one past the last
};

}  // namespace sonoflow
