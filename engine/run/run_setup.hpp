// What `run`, its estimate and `slurm run` all start from: the model, its inputs and its outputs.
#pragma once

#include "engine/data/inputs.hpp"
#include "engine/run/chosen_outputs.hpp"
#include "engine/run/run_output.hpp"

namespace sonoflow {

class RunSetup {
 public:
  /// Reads the model, and checks the options against it. The registry must outlast it.
  RunSetup(const RunOptions& options, const Registry& registry);
  RunSetup(const RunSetup&) = delete;
  RunSetup& operator=(const RunSetup&) = delete;

  const Model model;
  const std::vector<ChosenOutput> outputs;

  Inputs find_inputs() const;

  /// The first call loads them, which may download weights. `paths` help if the graph does not suit usual audio.
  CompiledModels& compiled_models(std::span<const std::string> paths = {});

  /// Whether all writers take a long file in blocks.
  bool writes_blocks() const;

  /// Where each output of this shard goes. Throws if the options' output does not suit the writers.
  std::vector<OutputPaths> output_paths(const Inputs& inputs, Shard shard) const;

  /// Finds what earlier runs left at `paths`, and writes nothing. Throws if the guard forbids any of the outputs.
  std::vector<std::unique_ptr<RunOutput>> open_outputs(const Inputs& inputs, const std::vector<OutputPaths>& paths,
                                                       OutputGuard& guard);

 private:
  RunOptions options_;
  std::optional<CompiledModels> compiled_models_;
};

}  // namespace sonoflow
