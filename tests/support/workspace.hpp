// A temporary folder for one test, and ways to use sonoflow in it.
#pragma once

#include <doctest/doctest.h>

#include <boost/json/value.hpp>
#include <csignal>
#include <functional>
#include <string>
#include <vector>

#include "engine/graph/graph.hpp"
#include "examples/scenes.hpp"

namespace sonoflow::testing {

/// The installed plugins and the tests' own.
const Registry& registry();
fs::path test_plugin(const char* file_name);

/// The option that loads the tests' own nodes, with a space before it.
std::string with_test_nodes();
/// The folder of real recordings and tables; empty if SONOFLOW_TEST_DATA is not set.
fs::path real_data();

struct Outcome {
  int code;
  std::string out, err;
};

class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  std::string operator/(const std::string& name) const { return (root_ / name).string(); }

  /// These give the file's path.
  std::string write(const std::string& name, std::string_view content) const;
  std::string write_scene(const std::string& name, const synthetic::Format& format, std::size_t scene = 0) const;

  std::string read(const std::string& name) const;
  boost::json::value json(const std::string& name) const;
  /// Every file below a folder, hidden ones too, by its relative path.
  std::map<std::string, std::string> tree(const std::string& folder) const;
  Graph graph(const std::string& text, const std::vector<std::string>& assignments = {}) const;

  /// Runs the program in this folder, with a cache of its own; a shell splits the arguments.
  Outcome sonoflow(const std::string& arguments) const;
  /// What `env` gets before the program: assignments, or a command that runs it.
  std::string variables;
  /// The same, but it must succeed.
  Outcome succeed(const std::string& arguments) const;

  /// Starts it, calls `ready` until that holds, then sends the signal. The program must still be running.
  void interrupt(const std::string& arguments, const std::function<bool()>& ready, int signal = SIGKILL) const;

 private:
  std::string command(const std::string& arguments, const std::string& log) const;

  fs::path root_;
};

std::vector<std::string> lines_of(const std::string& text);

}  // namespace sonoflow::testing

#define CHECK_CONTAINS(text, part) \
  CHECK(doctest::String(std::string(text).c_str()) == doctest::Contains(std::string(part).c_str()))
#define CHECK_FAILS(expression, part) CHECK_THROWS_WITH(expression, doctest::Contains(std::string(part).c_str()))
