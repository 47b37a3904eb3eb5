#include "engine/support/process.hpp"

#include <spawn.h>
#include <sys/wait.h>

#include <csignal>

namespace sonoflow {

Process::Process(std::vector<std::string> words, platform::Pipe pipe)
    : output_(std::move(pipe.read_end)), errors_(platform::make_memory_file()) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, pipe.write_end.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors_.number(), STDERR_FILENO);
  const int error = posix_spawnp(&id_, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot run ", words[0], ": ", std::generic_category().message(error));
}

Process::~Process() {
  if (id_ != 0) kill(id_, SIGKILL);
  succeeded();
}

bool Process::succeeded() {
  if (id_ != 0) {
    if (waitpid(id_, &status_, 0) < 0) status_ = -1;
    id_ = 0;
  }
  return status_ == 0;
}

std::string Process::errors() const {
  constexpr std::size_t enough_bytes = 4096;
  lseek(errors_.number(), 0, SEEK_SET);
  const std::string text = errors_.read_rest(enough_bytes);
  return text.substr(0, text.find_last_not_of('\n') + 1);
}

}  // namespace sonoflow
