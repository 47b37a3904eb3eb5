// The commands. Each returns the exit code, or throws.
#pragma once

#include "engine/cli/options.hpp"
#include "engine/plugins/registry.hpp"

namespace sonoflow::cli {

enum ExitCode : std::uint8_t { all_done = 0, failed = 1, wrong_usage = 2, some_inputs_failed = 3 };

ExitCode run(const Options& options, const Registry& registry);
ExitCode merge(const Options& options, const Registry& registry);
ExitCode slurm_run(const Options& options, const Registry& registry);
ExitCode slurm_crossval(const Options& options, const Registry& registry);
ExitCode slurm_status(const Options& options, const Registry& registry);
ExitCode train(const Options& options, const Registry& registry);
ExitCode crossval(const Options& options, const Registry& registry);
ExitCode evaluate(const Options& options, const Registry& registry);
ExitCode check(const Options& options, const Registry& registry);
ExitCode check_plugin(const Options& options, const Registry& installed);
ExitCode new_plugin(const Options& options, const Registry& registry);
ExitCode schema(const Options& options, const Registry& registry);
ExitCode nodes(const Options& options, const Registry& registry);
ExitCode weights(const Options& options, const Registry& registry);
ExitCode cache(const Options& options, const Registry& registry);
ExitCode graphs(const Options& options, const Registry& registry);

void print_node_reference(const Registry& registry);
/// As TOML, or "(required)".
std::string default_of(const sono_parameter& parameter);

/// Does the checks and downloads of `crossval`, and gives the number of trainings.
Index prepare_crossval(const Options& options, const Registry& registry);

}  // namespace sonoflow::cli
