#include <csignal>

#include "engine/cli/command_line.hpp"
#include "engine/support/console.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/profile.hpp"
#include "engine/support/threads.hpp"

namespace sonoflow::cli {
namespace {

int main(int argc, char** argv) {
  limit_instruction_set();
  std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on file size is an error like a full disk
  CommandLine line;
  if (const std::optional<ExitCode> code = line.parse(argc, argv)) return *code;
  OutputGuard guard(line.options.overwrite);
  line.options.guard = &guard;
  const Options& options = line.options;

  console::set_quiet(options.quiet);
  const Registry registry = Registry::with(options.plugins);
  if (options.profile || !options.trace.empty()) profile::start(!options.trace.empty());
  ExitCode code = failed;
  with_threads(options.threads, [&] {
    const profile::Detail whole("command");
    code = line.command(options, registry);
  });
  if (options.profile) profile::print();
  if (!options.trace.empty()) profile::write_trace(options.trace);
  return code;
}

}  // namespace
}  // namespace sonoflow::cli

int main(int argc, char** argv) {
  using namespace sonoflow;
  try {
    return cli::main(argc, argv);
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
