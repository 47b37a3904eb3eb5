// What `train` and `crossval` both read: graphs, data and a model to start from.
#pragma once

#include <sonoflow/training.hpp>

#include "engine/api/context.hpp"
#include "engine/experiment/split_dataset.hpp"
#include "engine/training/label_choice.hpp"
#include "engine/training/trainer.hpp"

namespace sonoflow {

/// It tells the guard of each file that it reads.
class TrainingInputs {
 public:
  /// `options` and `context` outlive it. `folds` and `test` are those of a cross-validation.
  TrainingInputs(const TrainOptions& options, CallContext& context, int folds = 0, const std::string& test = "");

  /// Checked, and with labels = "auto" settled for the data.
  Graph graph(const std::string& name, const std::vector<std::string>& assignments);
  SplitDataset data(const Graph& graph) const;
  TrainingOptions training(std::uint64_t seed, const fs::path& checkpoint_folder) const;

 private:
  CallContext* context_;
  SplitOptions split_;
  CacheOptions cache_;
  std::optional<Model> start_;
  std::optional<LabelChoice> label_choice_;
};

}  // namespace sonoflow
