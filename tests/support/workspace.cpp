#include "tests/support/workspace.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <boost/json.hpp>
#include <cstdlib>
#include <sstream>
#include <thread>

#include "engine/support/environment.hpp"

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

std::string with_test_nodes() { return fmt::format(" --plugins '{}'", test_plugin(TEST_NODES).string()); }

fs::path real_data() {
  const std::string folder = environment("SONOFLOW_TEST_DATA");
  return folder.empty() ? "" : fs::absolute(folder);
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

boost::json::value Workspace::json(const std::string& name) const { return boost::json::parse(read(name)); }

std::map<std::string, std::string> Workspace::tree(const std::string& folder) const {
  std::map<std::string, std::string> files;
  for (const fs::path& path : fs::recursive_directory_iterator(root_ / folder)) {
    if (fs::is_regular_file(path)) files[path.lexically_relative(root_ / folder).string()] = read(path.string());
  }
  return files;
}

Graph Workspace::graph(const std::string& text, const std::vector<std::string>& assignments) const {
  return {load_document(write("graph.toml", text), assignments), registry()};
}

std::string Workspace::command(const std::string& arguments, const std::string& log) const {
  return fmt::format(
      "cd '{0}' && exec env SONOFLOW_PLUGIN_PATH= SONOFLOW_CACHE=.cache HF_HUB_CACHE= HF_HOME=.hub {1} '{2}' {3} "
      ">{4}.out 2>{4}.err",
      root_.string(), variables, (installation_folder() / "bin/sonoflow").string(), arguments, log);
}

Outcome Workspace::sonoflow(const std::string& arguments) const {
  const int status =
      std::system(command(arguments, "").c_str());  // NOLINT(bugprone-command-processor): as a user would
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read(".out"), read(".err")};
}

void Workspace::interrupt(const std::string& arguments, const std::function<bool()>& ready, int signal) const {
  std::array<std::string, 3> words{"/bin/sh", "-c", "export TEST_SLOW=1; " + command(arguments, ".interrupted")};
  const std::array<char*, 4> line{words[0].data(), words[1].data(), words[2].data(), nullptr};
  pid_t child = 0;
  REQUIRE(posix_spawn(&child, line[0], nullptr, nullptr, line.data(), environ) == 0);
  while (!ready()) {
    if (waitpid(child, nullptr, WNOHANG) != 0) FAIL("it ended first: ", read(".interrupted.err"));
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  kill(child, signal);
  waitpid(child, nullptr, 0);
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
