// Running another program, without a shell, and reading its output.
#pragma once

#include <string>
#include <vector>

#include "engine/support/platform.hpp"

namespace sonoflow {

class Process {
 public:
  /// The first word is a path, or a name to look for in PATH. The program gets no input.
  explicit Process(std::vector<std::string> words) : Process(std::move(words), platform::make_pipe()) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Kills it if it is still running.
  ~Process();

  const Descriptor& output() const { return output_; }

  /// Waits for its end, so read the output first.
  bool succeeded();

  /// The start of what it wrote to standard error.
  std::string errors() const;

 private:
  Process(std::vector<std::string> words, platform::Pipe pipe);

  Descriptor output_, errors_;
  pid_t id_ = 0;  // 0 once it has ended
  int status_ = 0;
};

}  // namespace sonoflow
