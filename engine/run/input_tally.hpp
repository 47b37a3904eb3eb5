// How much of one input was analysed, and which labels were found in it.
#pragma once

#include <sonoflow/run.hpp>

#include "engine/runtime/clip_result.hpp"

namespace sonoflow {

/// Counts the results of one output.
class InputTally {
 public:
  /// `threshold` is the writer's, if it has been given one. The labels must outlast it.
  InputTally(const std::vector<std::string>& labels, std::optional<double> threshold)
      : labels_(&labels), threshold_(threshold) {}

  /// Takes the input's results in order. A clip counts for each label that it has in any of its rows: the best one or,
  /// after a sigmoid, all that are present.
  void add(const ClipResult& result);
  /// Takes the results of all outputs, in the order of the clips. A clip that several of them lack counts once.
  void count_if_dropped(const ClipResult& result);
  void add_to(RunResult& summary) const;

  /// Whether labels can be found in such results.
  static bool has_scores(const Spec& spec, const std::vector<std::string>& labels);

 private:
  struct Count {
    Index clips = 0;
    Index last_clip = -1;

    void add(Index clip);
  };

  const std::vector<std::string>* labels_;
  std::optional<double> threshold_;
  std::map<Index, Count> counts_;  // by label
  Count dropped_;
  double seconds_ = 0;
  Index covered_until_ = 0;  // in samples, so that what clips share counts once
};

}  // namespace sonoflow
