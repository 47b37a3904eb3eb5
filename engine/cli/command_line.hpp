// The commands' names, options and help.
#pragma once

#include "engine/cli/commands.hpp"

namespace sonoflow::cli {

using Command = ExitCode (*)(const Options&);

struct CommandLine {
  Options options;
  Command command = nullptr;
  bool trains = false;

  /// Gives an exit code if there is no command to run: help or an error has then been printed.
  std::optional<ExitCode> parse(int argc, char** argv);
};

}  // namespace sonoflow::cli
