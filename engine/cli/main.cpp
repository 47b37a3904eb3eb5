#include <csignal>
#include <iostream>

#include "engine/cli/command_line.hpp"
#include "engine/cli/terminal.hpp"
#include "engine/support/activity.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/files.hpp"
#include "engine/support/notify.hpp"
#include "engine/support/profile.hpp"
#include "engine/support/threads.hpp"

namespace sonoflow::cli {
namespace {

/// Output is buffered, so a full disk may show only now.
void require_output_written() {
  if (std::fflush(stdout) != 0) fail_to_write({});
  if (std::ferror(stdout) != 0 || !std::cout.flush()) throw Error("cannot write to standard output");
}

int main(int argc, char** argv) {
  limit_instruction_set();
  report_crashes();
  std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on file size is an error like a full disk
  CommandLine line;
  if (const std::optional<ExitCode> code = line.parse(argc, argv)) return *code;
  Options& options = line.options;
  Terminal terminal(options.quiet);
  options.call.observer = &terminal;
  if (options.crossval.training.seed != 0 && !line.trains)
    terminal.warn("--seed has no effect, as this command does not train");
  if (options.profile) profile::start();
  const ExitCode code = line.command(options);
  if (options.profile) profile::print();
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
    notify::error(error.what());
    return cli::wrong_usage;
  } catch (const std::bad_alloc&) {
    notify::error("out of memory");
  } catch (const std::exception& error) {
    notify::error(error.what());
  }
  return cli::failed;
}
