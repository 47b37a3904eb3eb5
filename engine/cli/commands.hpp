// The commands. Each returns the exit code, or throws.
#pragma once

#include "engine/api/context.hpp"
#include "engine/cli/options.hpp"
#include "engine/support/errors.hpp"

namespace sonoflow::cli {

enum ExitCode : std::uint8_t { all_done = 0, failed = 1, wrong_usage = 2, some_inputs_failed = 3 };

// These call the library.
ExitCode run(const Options& options);
ExitCode train(const Options& options);
ExitCode crossval(const Options& options);
ExitCode evaluate(const Options& options);

// These use the engine itself.
ExitCode merge(const Options& options, CallContext& context);
ExitCode slurm_run(const Options& options, CallContext& context);
ExitCode slurm_crossval(const Options& options, CallContext& context);
ExitCode slurm_status(const Options& options, CallContext& context);
ExitCode check(const Options& options, CallContext& context);
ExitCode check_plugin(const Options& options, CallContext& context);
ExitCode new_plugin(const Options& options, CallContext& context);
ExitCode schema(const Options& options, CallContext& context);
ExitCode nodes(const Options& options, CallContext& context);
ExitCode weights(const Options& options, CallContext& context);
ExitCode cache(const Options& options, CallContext& context);
ExitCode graphs(const Options& options, CallContext& context);

void print_node_reference(const Registry& registry);
/// As TOML, or "(required)".
std::string default_of(const sono_parameter& parameter);

}  // namespace sonoflow::cli
