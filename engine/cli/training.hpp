// What `train` and `crossval` both take from the command line.
#pragma once

#include "engine/cli/commands.hpp"
#include "engine/training/trainer.hpp"

namespace sonoflow::cli {

class TrainingCommand {
 public:
  TrainingCommand(const Options& options, const Registry& registry);

  Graph graph(const std::string& name, const std::vector<std::string>& assignments) const;
  /// Throws if one of `outputs` is an input.
  Study study(const Graph& graph, const std::vector<fs::path>& outputs) const;
  TrainingOptions training(std::uint64_t seed, const fs::path& checkpoint_folder) const;

 private:
  const Options* options_;
  const Registry* registry_;
  std::optional<Model> start_;
};

}  // namespace sonoflow::cli
