// What `run` and `slurm run` both take from the command line.
#pragma once

#include "engine/batch/run.hpp"
#include "engine/cli/commands.hpp"

namespace sonoflow::cli {

/// "csv" for the writer write_csv; empty for a node that --format cannot name.
std::string format_of(const NodeType& type);

struct RunSetup {
  RunSetup(const Options& options, const Registry& registry);

  Model model;
  Link output;
  GraphNode sink;
};

}  // namespace sonoflow::cli
