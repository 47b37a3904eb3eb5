#include <csignal>
#include <iostream>

#include "engine/cli/command_line.hpp"
#include "engine/storage/own_files.hpp"
#include "engine/support/console.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/memory_limit.hpp"
#include "engine/support/profile.hpp"
#include "engine/support/threads.hpp"

namespace sonoflow::cli {
namespace {

/// Features may take half of a job's memory; the rest is for weights, gradients and the audio in hand.
void fit_memory_to_job(Options& options) {
  const std::optional<MemoryLimit> limit = memory_limit();
  if (!limit) return;
  const double gigabytes = limit->bytes / 1e9;
  if (options.memory_gigabytes <= gigabytes / 2) return;
  console::note(fmt::format("lowering --memory from {} to {:.2f} GB, since {} allows {:.2f} GB in all",
                            options.memory_gigabytes, gigabytes / 2, limit->source, gigabytes));
  options.memory_gigabytes = gigabytes / 2;
}

/// Output is buffered, so a full disk may show only now.
void require_output_written() {
  if (std::fflush(stdout) != 0) fail_to_write({});
  if (std::ferror(stdout) != 0 || !std::cout.flush()) throw Error("cannot write to standard output");
}

int main(int argc, char** argv) {
  limit_instruction_set();
  std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on file size is an error like a full disk
  CommandLine line;
  if (const std::optional<ExitCode> code = line.parse(argc, argv)) return *code;
  Options& options = line.options;
  OutputGuard guard(options.overwrite);
  options.guard = &guard;

  console::set_quiet(options.quiet);
  if (line.command == train || line.command == crossval || line.command == slurm_crossval) fit_memory_to_job(options);
  const Registry registry = Registry::with(options.plugins);
  for (const auto& [name, type] : registry.types()) guard.protect({type.library});
  std::optional<OwnFiles> trace;
  if (!options.trace.empty()) trace = OwnFiles::at(options.trace, "--trace", guard);
  if (options.profile || !options.trace.empty()) profile::start(!options.trace.empty());
  ExitCode code = failed;
  with_threads(options.threads, [&] {
    const profile::Detail whole("command");
    code = line.command(options, registry);
  });
  if (options.profile) profile::print();
  if (trace) trace->write(options.trace, profile::trace());
  return code;
}

}  // namespace
}  // namespace sonoflow::cli

int main(int argc, char** argv) {
  using namespace sonoflow;
  try {
    const int code = cli::main(argc, argv);
    cli::require_output_written();
    return code;
  } catch (const UsageError& error) {
    console::error(error.what());
    return cli::wrong_usage;
  } catch (const std::bad_alloc&) {
    console::error("out of memory");
  } catch (const std::exception& error) {
    console::error(error.what());
  }
  return cli::failed;
}
