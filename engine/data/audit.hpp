// What is checked of a data set before any training.
#pragma once

#include "engine/data/dataset.hpp"

namespace sonoflow {

/// Throws one error that names the files that cannot be read.
std::vector<Recording> probe_all(const Dataset& dataset, const Reader& reader);

/// The sets of rows whose files or stretches decode to the same samples, other than silence.
std::vector<Rows> find_copies(const std::vector<Recording>& recordings, const Reader& reader);

/// Makes one group of the groups that hold one file, copies of it, or its name with another extension, so that new
/// folds keep them together.
void group_copies(Dataset& dataset, const std::vector<Rows>& copies);

/// Lines on the sounds that are in several files, and on those among them whose labels conflict.
std::vector<std::string> remarks_on_copies(const Dataset& dataset, const std::vector<Rows>& copies);

/// A line for each held-out file whose audio is also trained on.
std::vector<std::string> find_leaks(const Dataset& dataset, const Split& split, const std::vector<Rows>& copies);

/// What makes the accuracy on these splits less than it seems.
struct Audit {
  /// Throws if a split has the same audio on both sides, unless `allow_copies`.
  Audit(const Dataset& dataset, const std::vector<Split>& splits, const std::vector<Rows>& copies, bool allow_copies);
  Audit() = default;

  Index shared_groups = 0;  // that some split has on both sides
  std::vector<std::string> remarks;
};

}  // namespace sonoflow
