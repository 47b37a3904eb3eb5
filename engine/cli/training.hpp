// What `train` and `crossval` both take from the command line.
#pragma once

#include "engine/cli/commands.hpp"
#include "engine/training/trainer.hpp"

namespace sonoflow::cli {

/// It tells the guard of each file that it reads.
class TrainingCommand {
 public:
  TrainingCommand(const Options& options, const Registry& registry);

  /// Checked, and with labels = "auto" settled for the data.
  Graph graph(const std::string& name, const std::vector<std::string>& assignments);
  Study study(const Graph& graph) const;
  TrainingOptions training(std::uint64_t seed, const fs::path& checkpoint_folder) const;

 private:
  Graph with_settled_labels(Graph graph, const std::string& name, std::vector<std::string> assignments);
  bool chooses_several_labels(const GraphNode& reader);

  const Options* options_;
  const Registry* registry_;
  std::optional<Model> start_;
  std::optional<bool> several_labels_;  // what labels = "auto" means here, once a graph has asked
};

}  // namespace sonoflow::cli
