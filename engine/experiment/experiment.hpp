// One graph, trained and scored on the splits of a data set. Each split's result is kept in a file,
// so a later command, or one on another machine, takes it from there.
#pragma once

#include "engine/experiment/split_dataset.hpp"
#include "engine/experiment/systems.hpp"
#include "engine/report/report.hpp"
#include "engine/training/trainer.hpp"

namespace sonoflow {

class Experiment {
 public:
  /// Throws if the graph does not suit the data or cannot be trained. It loads no pretrained weights.
  Experiment(Graph graph, const SplitDataset& data);

  /// Makes it ready to train. Results and checkpoints go into the options' checkpoint folder.
  void load(const TrainingOptions& options);
  /// Trains the splits that have no result yet.
  void complete(const std::vector<Split>& splits);
  /// Of splits that are complete; without a title, description, audit or command.
  Report report(const std::vector<Split>& splits) const;

  const ClipSet& clip_set() const { return clip_set_; }

 private:
  Graph with_systems(Graph graph);
  SavedState result_file(const Split& split) const;
  State score(const Split& split, const TrainingResult& trained) const;

  int written_nodes_;
  std::vector<System> systems_;
  ClipSet clip_set_;
  std::vector<Slot> outputs_;
  TrainingOptions options_;
  std::unique_ptr<Trainer> trainer_;
  std::map<std::string, State> results_;  // by split
};

}  // namespace sonoflow
