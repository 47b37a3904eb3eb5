// Trains a graph on parts of a corpus, and predicts others.
#pragma once

#include "engine/data/splits.hpp"
#include "engine/training/learner.hpp"

namespace sonoflow {

struct TrainingResult {
  NetworkWeights weights;
  std::vector<EpochRecord> history;
};

class Trainer {
 public:
  /// Computes the frozen front. `outputs` are what `predict` gives.
  Trainer(const Corpus& corpus, const std::vector<Slot>& outputs, std::uint64_t seed, Cache& cache, Index memory_bytes);

  /// One result for each split, from its training rows alone.
  std::vector<TrainingResult> train(const std::vector<Split>& splits) const;

  /// For one of the corpus's clips: what `run` would give.
  std::vector<Batch> predict(const NetworkWeights& weights, int clip) const;

 private:
  void fit(const NetworkWeights& weights, const std::vector<int>& clips) const;

  const Corpus* corpus_;
  std::uint64_t seed_;
  TrainingPlan plan_;
  Route prediction_;
  NetworkWeights initial_;
  Front front_;
};

}  // namespace sonoflow
