// The times of events, beside the lengths of their recordings.
#pragma once

#include "engine/data/dataset.hpp"

namespace sonoflow {

/// Turns samples into seconds, and cuts and counts the stretches that run a little past their file. Throws if one
/// is further out. `files` has the whole file of each example.
void fit_times(Dataset& dataset, const std::vector<Recording>& files);

/// In seconds, over all recordings.
struct Coverage {
  double total = 0, unmarked = 0;
  double overlapping = 0;  // with different labels

  /// People do not draw one stretch to end exactly where the next starts.
  static constexpr double negligible_share = 0.01;
  bool has_gaps() const { return unmarked > negligible_share * total; }
  bool has_overlaps() const { return overlapping > negligible_share * total; }
};

Coverage coverage_of(const Dataset& dataset, const std::vector<Recording>& files);

}  // namespace sonoflow
