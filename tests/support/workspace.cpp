#include "tests/support/workspace.hpp"

#include <sys/wait.h>

#include <cstdlib>
#include <sstream>

namespace sonoflow::testing {

fs::path test_plugin(const char* file_name) { return installation_folder() / "tests" / file_name; }

const Registry& registry() {
  static const Registry instance = [] {
    Registry loaded;
    loaded.load(test_plugin(TEST_NODES));
    return loaded;
  }();
  return instance;
}

Workspace::Workspace() {
  std::string pattern = (fs::temp_directory_path() / "sonoflow-test-XXXXXX").string();
  REQUIRE(mkdtemp(pattern.data()) != nullptr);
  root_ = pattern;
}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string Workspace::write(const std::string& name, std::string_view content) const {
  write_file(root_ / name, content);
  return *this / name;
}

std::string Workspace::write_scene(const std::string& name, const synthetic::Format& format, std::size_t scene) const {
  synthetic::write_audio(root_ / name, synthetic::make_scene(scene, format, 99), format.rate, format.channels);
  return *this / name;
}

std::string Workspace::read(const std::string& name) const { return read_file(root_ / name, UINTMAX_MAX); }

Graph Workspace::graph(const std::string& text, const std::vector<std::string>& assignments) const {
  return {load_document(write("graph.toml", text), assignments), registry()};
}

Outcome Workspace::sonoflow(const std::string& arguments) const {
  const std::string command =
      fmt::format("cd '{}' && SONOFLOW_CACHE=.cache HF_HUB_CACHE= HF_HOME=.hub {} '{}' {} >.out 2>.err", root_.string(),
                  variables, (installation_folder() / "bin/sonoflow").string(), arguments);
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor): as a user would
  return {WEXITSTATUS(status), read(".out"), read(".err")};
}

Outcome Workspace::succeed(const std::string& arguments) const {
  const Outcome outcome = sonoflow(arguments);
  REQUIRE_MESSAGE(outcome.code == 0, arguments, '\n', outcome.err);
  return outcome;
}

std::vector<std::string> lines_of(const std::string& text) {
  std::istringstream stream(text);
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

}  // namespace sonoflow::testing
