// Messages and progress, on standard error. Any thread may call these.
#pragma once

#include <chrono>
#include <memory>
#include <sonoflow/spec.hpp>
#include <string>

namespace sonoflow::console {

/// Hides notes and progress, but not warnings and errors.
void set_quiet(bool quiet);

void note(const std::string& line);
/// A repeated warning is shown once.
void warn(const std::string& line);
void error(const std::string& line);

/// A bar with throughput and time left on a terminal; elsewhere a line every few seconds.
class Progress {
 public:
  Progress(std::string title, Index total, std::string unit);

  /// Wipes the bar and, unless an exception is passing, says how long the work took.
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void advance(Index count = 1);
  /// For work that turns out not to be needed.
  void cancel(Index count);

 private:
  using Clock = std::chrono::steady_clock;

  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  std::string title_, unit_;
  Index total_, done_ = 0;
  Clock::time_point start_ = Clock::now();
  double shown_at_ = 0;
};

}  // namespace sonoflow::console
