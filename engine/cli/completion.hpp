#pragma once

#include <CLI/App.hpp>

namespace sonoflow::cli {

/// For "bash", "zsh" or "fish": commands and options from `app`, and the names of graphs and nodes.
std::string completion_script(const CLI::App& app, const std::string& shell);

}  // namespace sonoflow::cli
