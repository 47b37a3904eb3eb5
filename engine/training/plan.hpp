// How a graph trains: its branches, and what each stage of each one runs.
#pragma once

#include <deque>

#include "engine/runtime/pass.hpp"

namespace sonoflow {

struct BranchStage {
  const Stage* settings;
  ExecutionPlan training, validation;
  std::optional<ExecutionPlan> held_out{};  // to the branch's own probabilities, for learning curves
};

/// Losses that share weights, directly or through others. A branch ends as it would alone.
struct Branch {
  std::string name;                 // of its first loss
  std::vector<BranchStage> stages;  // without those that freeze all its weights
  NodeSet adapting;                 // the nodes whose weights its steps may change
};

struct TrainingPlan {
  /// Throws a UsageError if the graph cannot be trained. `outputs` are the probabilities to predict.
  explicit TrainingPlan(const Network& network, const std::vector<Slot>& outputs = {});
  TrainingPlan(const TrainingPlan&) = delete;
  TrainingPlan& operator=(const TrainingPlan&) = delete;

  std::deque<Network> stage_networks;  // with the shapes of training

  std::vector<std::pair<int, ExecutionPlan>> fitting;  // each fitted node, and the way to its inputs
  std::vector<Branch> branches;
  /// The nodes whose weights training may change, and all after them.
  NodeSet changing;
  ExecutionPlan prediction;

  std::vector<const ExecutionPlan*> executions() const;
};

}  // namespace sonoflow
