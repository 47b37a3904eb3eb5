// Trains a graph on parts of a clip set, and predicts others.
#pragma once

#include "engine/runtime/model.hpp"
#include "engine/training/learner.hpp"

namespace sonoflow {

struct TrainingOptions {
  std::uint64_t seed = 0;
  const Model* start = nullptr;  // to fine-tune
  // These do not change the result.
  fs::path cache_folder{};
  std::uintmax_t cache_bytes = 0;
  Index memory_bytes = 0;
  fs::path checkpoint_folder{};  // empty for none
};

struct TrainingResult {
  NetworkWeights weights;
  History history;
};

class Trainer {
 public:
  /// Checks that the graph can be trained, then loads its network. `outputs` are what `predict` gives.
  Trainer(ClipSet& clip_set, const std::vector<Slot>& outputs, TrainingOptions options);

  /// A digest of all that decides the split's result.
  std::string task(const Split& split) const;
  const NetworkWeights& initial_weights() const { return initial_; }

  /// One result for each split, from its training rows alone.
  std::vector<TrainingResult> train(const std::vector<Split>& splits);
  /// After `train`: what `evaluate` would give each of these files, as [row][output].
  std::vector<std::vector<Probabilities>> predict(const NetworkWeights& weights, const Rows& rows) const;
  /// Once the split's result is safe elsewhere.
  void remove_checkpoints(const Split& split) const;

 private:
  void fit(const NetworkWeights& weights, const std::vector<int>& clips) const;
  fs::path checkpoints_of(const Split& split) const;

  const ClipSet* clip_set_;
  TrainingOptions options_;
  TrainingPlan plan_;
  NetworkWeights initial_;
  NodeSet adopted_;  // from the starting model; these are not fitted again
  DiskCache cache_;
  std::unique_ptr<FeatureCache> features_;
};

}  // namespace sonoflow
