// What `run` and `slurm run` both take from the command line.
#pragma once

#include "engine/cli/commands.hpp"
#include "engine/run/run.hpp"

namespace sonoflow::cli {

RunOptions run_options(const Options& options);

}  // namespace sonoflow::cli
