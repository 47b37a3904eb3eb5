#include <boost/algorithm/string/replace.hpp>
#include <boost/regex.hpp>

#include "engine/cli/commands.hpp"
#include "engine/support/text.hpp"

namespace sonoflow::cli {

ExitCode new_plugin(const Options& options, CallContext& context) {
  const fs::path folder = options.output;
  if (folder.empty() || (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))))
    throw UsageError(fmt::format("\"{}\" is not a new or empty folder", options.output));
  // The folder's name becomes the plugin's and the node's, as far as C++ and CMake allow.
  const std::string base = fs::weakly_canonical(fs::absolute(folder) / "x").parent_path().filename().string();
  std::string name = boost::trim_copy_if(boost::regex_replace(lower_case(base), boost::regex("[^a-z0-9]+"), "_"),
                                         boost::is_any_of("_"));
  if (name.empty()) name = "node";
  if (std::isdigit(name[0]) != 0 || context.registry.find(name) != nullptr || name == "graph") name = "my_" + name;
  const std::string installation =
      boost::regex_replace(installation_folder().string(), boost::regex(R"([\\"$;])"), R"(\\$&)");

  for (const fs::path& path : fs::directory_iterator(installation_folder() / "share/sonoflow/starter")) {
    const std::string text = boost::replace_all_copy(read_text(path, UINTMAX_MAX), "my_node", name);
    write_file(folder / path.filename(), boost::replace_all_copy(text, "@INSTALLATION@", installation));
  }
  const std::string build = folder / "build";
  fmt::print("Wrote the node {} in {}. To build, test and use it:\n\n", name, (folder / "node.cpp").string());
  for (const std::vector<std::string>& words : std::vector<std::vector<std::string>>{
           {"cmake", "-S", folder, "-B", build},
           {"cmake", "--build", build},
           {"ctest", "--test-dir", build, "--verbose"},
           {"sonoflow", "crossval", folder / "graph.toml", "DATA", "-o", "results", "--plugins", build}}) {
    fmt::print("  {}\n", shell_line(words));
  }
  return all_done;
}

}  // namespace sonoflow::cli
