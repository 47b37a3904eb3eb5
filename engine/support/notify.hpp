// Notes, warnings and progress, for the observer of the library call that this thread is working for.
// Outside such a call, warnings go to standard error and the rest is dropped.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <sonoflow/observer.hpp>
#include <sonoflow/spec.hpp>
#include <string>

namespace sonoflow::notify {

/// Runs `work` on at most `threads` threads, all of which report to `observer`.
void with_observer(Observer& observer, int threads, const std::function<void()>& work);

void note(const std::string& line);
/// A repeated warning is passed on once.
void warn(const std::string& line);
/// Of a failure that does not end the work.
void error(const std::string& line);

class Channel;

/// One task's progress. Any thread may advance it.
class Progress {
 public:
  Progress(std::string task, Index total, std::string unit);
  /// Reports the task as finished or, if an exception is passing, as abandoned.
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Throws if the observer wants the work to stop, and from then on always.
  void advance(Index count = 1);
  /// For work that turns out not to be needed.
  void cancel(Index count);
  void set_detail(std::string detail);

 private:
  using Clock = std::chrono::steady_clock;

  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  std::shared_ptr<Channel> channel_;
  ProgressReport report_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace sonoflow::notify
