// Running another program, without a shell, and reading its output: for readers that use a decoder.
#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <sonoflow/error.hpp>
#include <system_error>
#include <utility>
#include <vector>

namespace sonoflow {

/// An open file descriptor.
class Descriptor {
 public:
  /// Fails with the cause in errno if `number` is negative.
  explicit Descriptor(int number) : number_(number) {
    if (number < 0) fail(std::generic_category().message(errno));
  }
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }

  /// From the current position to the end, but not much more than `limit` bytes.
  std::string read_rest(std::size_t limit = std::size_t{1} << 24U) const {
    std::string text;
    std::array<char, 4096> block{};
    for (ssize_t got = 0; text.size() < limit && (got = read(number_, block.data(), block.size())) > 0;)
      text.append(block.data(), got);
    return text;
  }

 private:
  int number_;
};

class Process {
 public:
  /// The first word is a path, or a name to look for in PATH. The program gets no input.
  explicit Process(std::vector<std::string> words) : Process(std::move(words), make_pipe()) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Kills it if it is still running.
  ~Process() {
    if (id_ != 0) kill(id_, SIGKILL);
    succeeded();
  }

  const Descriptor& output() const { return output_; }

  /// Waits for its end, so read the output first.
  bool succeeded() {
    if (id_ != 0 && waitpid(std::exchange(id_, 0), &status_, 0) < 0) status_ = -1;
    return status_ == 0;
  }

  /// The start of what it wrote to standard error.
  std::string errors() const {
    lseek(errors_.number(), 0, SEEK_SET);
    const std::string text = errors_.read_rest(4096);
    return text.substr(0, text.find_last_not_of('\n') + 1);
  }

 private:
  static std::pair<Descriptor, Descriptor> make_pipe() {
    std::array ends{-1, -1};
    const int status = pipe2(ends.data(), O_CLOEXEC);
    return {Descriptor(status == 0 ? ends[0] : status), Descriptor(ends[1])};
  }

  Process(std::vector<std::string> words, std::pair<Descriptor, Descriptor> pipe)
      : output_(std::move(pipe.first)), errors_(memfd_create("errors", MFD_CLOEXEC)) {
    std::vector<char*> arguments;
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, pipe.second.number(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors_.number(), STDERR_FILENO);
    const int error = posix_spawnp(&id_, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) fail("cannot run ", words[0], ": ", std::generic_category().message(error));
  }

  Descriptor output_, errors_;
  pid_t id_ = 0;
  int status_ = 0;
};

}  // namespace sonoflow
