// A data set that has been read, divided and checked: what all points of a sweep share.
#pragma once

#include "engine/data/audit.hpp"

namespace sonoflow {

struct SplitOptions {
  std::string data, test;  // the second may be empty
  DataOptions reading{};
  int folds = 0;  // 0: the data's own, or five
  bool allow_copies = false;

  /// How to read `data` for training.
  DataRequest training_data() const;
};

struct SplitDataset {
  /// Throws, before any training, if a file cannot be read.
  SplitDataset(const SplitOptions& options, const Graph& graph);

  /// Makes the first `count` folds ready, and the test set if there is one. Throws if audio is on both sides.
  void divide(std::size_t count = SIZE_MAX);
  /// All folds, for a cross-validation. It also throws if a detector of anomalies would have nothing to find.
  void divide_for_scores();
  /// In place of `divide`, for training on all but the test part. Warns of copies.
  void keep_whole();

  SplitOptions options;
  Dataset dataset;
  std::optional<Split> test;  // from `options.test`, or the data's own test part
  std::vector<Recording> recordings;
  std::vector<Rows> copies;

  std::vector<Split> folds;
  std::string description, test_description;  // of the folds, and of the test
  Audit fold_audit, test_audit;
};

}  // namespace sonoflow
