// How a program hears from the library while it works, and stops it.
#pragma once

#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>

namespace sonoflow {

/// How far one step of the work has come.
struct ProgressReport {
  enum State : std::uint8_t { running, finished, abandoned };

  std::string task;  // such as "features", "training" or "run"
  std::string unit;  // what `done` and `total` count, such as "clips"
  std::int64_t done = 0;
  std::int64_t total = 0;  // it falls if a training stops early
  double seconds = 0;      // since the task began
  std::string detail{};    // such as "fold 2, epoch 14 of 100, loss 0.412"
  State state = running;
};

/// Its methods are called from any thread, but one at a time. An exception from one stops the work as `should_stop`
/// does, and is thrown on to the caller.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  /// What was understood or done, such as the classes of a data set.
  virtual void note(const std::string& /*text*/) {}
  /// Something that may make the result other than the user expects. Each comes once.
  virtual void warn(const std::string& text) { std::fprintf(stderr, "warning: %s\n", text.c_str()); }
  /// One input has failed, and the work goes on with the others. What ends the work is thrown instead.
  virtual void error(const std::string& text) { std::fprintf(stderr, "error: %s\n", text.c_str()); }
  /// Up to ten times a second, and once when the task ends.
  virtual void progress(const ProgressReport& /*report*/) {}
  /// Asked after each clip or training step. If true, the call throws `Stopped`; the same call again resumes.
  virtual bool should_stop() { return false; }
};

struct Stopped : std::runtime_error {
  Stopped() : std::runtime_error("stopped on request") {}
};

}  // namespace sonoflow
