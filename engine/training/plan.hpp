// How a graph trains: its branches, and what each stage of each one runs.
#pragma once

#include "engine/runtime/pass.hpp"

namespace sonoflow {

struct BranchStage {
  const Stage* settings;
  Route training, validation;
};

/// Losses that share weights, directly or through others. A branch ends as it would alone.
struct Branch {
  std::string name;                 // of its first loss
  std::vector<BranchStage> stages;  // without those that freeze all its weights
};

struct TrainingPlan {
  /// Throws a UsageError if the graph cannot be trained.
  explicit TrainingPlan(const Network& network);

  std::vector<std::pair<int, Route>> fitting;  // each fitted node, and the way to its inputs
  std::vector<Branch> branches;
  /// The nodes whose weights training may change, and all after them.
  NodeSet changing;

  std::vector<const Route*> routes() const;
};

}  // namespace sonoflow
