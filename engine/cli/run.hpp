// What `run` and `slurm run` both take from the command line.
#pragma once

#include "engine/api/engine.hpp"
#include "engine/cli/commands.hpp"
#include "engine/run/run.hpp"

namespace sonoflow::cli {

/// "csv" for the writer write_csv; empty for a node that --format cannot name.
std::string format_of(const NodeType& type);

struct RunSetup {
  explicit RunSetup(const Options& options);

  CompiledModels& compiled_models(std::span<const std::string> paths = {}) const {
    return pipeline.engine().compiled_models(paths);
  }

  /// Loads the programs, and throws if the run would lose or mix what is at `paths`.
  std::unique_ptr<RunOutput> open_output(CallContext& context, const Inputs& inputs, const OutputPaths& paths) const;

  Pipeline pipeline;
  const Model& model;
  GraphNode writer;
};

}  // namespace sonoflow::cli
