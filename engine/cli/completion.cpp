#include "engine/cli/completion.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

namespace sonoflow::cli {
namespace {

struct Level {
  std::string path;  // such as "slurm run"
  std::vector<std::string> commands{}, options{};
  std::string lister{};  // the command whose lines start with the names that fit here
};

void collect(const CLI::App& app, const std::string& path, std::vector<Level>& levels) {
  Level level{path};
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) level.options.push_back("--" + name);
    if (option->get_name() == "GRAPH") level.lister = "graphs";
    if (option->get_name() == "TYPE") level.lister = "nodes";
  }
  for (const CLI::App* command : app.get_subcommands({})) {
    level.commands.push_back(command->get_name());
    collect(*command, path + (path.empty() ? "" : " ") + command->get_name(), levels);
  }
  levels.push_back(level);  // after those below it, so that the longest path matches first
}

std::string names_of(const Level& level, const char* open) {
  const std::string listed =
      level.lister.empty() ? "" : fmt::format("{}sonoflow {} | cut -d' ' -f1)", open, level.lister);
  return fmt::format("{}{}", fmt::join(level.commands, " "), listed);
}

}  // namespace

std::string completion_script(const CLI::App& app, const std::string& shell) {
  std::vector<Level> levels;
  collect(app, "", levels);
  std::string script;
  if (shell == "fish") {
    for (const Level& level : levels) {
      const std::string start = fmt::format(
          "complete -c sonoflow -n 'string match -qr \"^\\\\S+ ?{}{}\" -- (commandline -opc | string join \" \")'",
          level.path, level.commands.empty() ? "" : "\\\\$");
      script += fmt::format("{} -a \"{}\"\n", start, names_of(level, "("));
      for (const std::string& option : level.options) script += fmt::format("{} -l {}\n", start, option.substr(2));
    }
    return script;
  }
  for (const Level& level : levels) {
    script += fmt::format("    \"{}\"*) options=\"{}\" names=\"{}\" ;;\n", level.path + (level.path.empty() ? "" : " "),
                          fmt::join(level.options, " "), names_of(level, "$("));
  }
  return fmt::format(R"script({}_sonoflow() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before="" options names i
  for ((i = 1; i < COMP_CWORD; i++)); do before+="${{COMP_WORDS[i]}} "; done
  case $before in
{}  esac
  if [[ $word == -* ]]; then
    COMPREPLY=($(compgen -W "$options" -- "$word"))
  elif [[ $before =~ ^(slurm )?([a-z-]+ )?$ ]]; then
    COMPREPLY=($(compgen -W "$names" -- "$word"))
  fi
}}
complete -o default -F _sonoflow sonoflow
)script",
                     shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "", script);
}

}  // namespace sonoflow::cli
