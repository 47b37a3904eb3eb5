// What each thread is working on, so that a crash can be traced to a node and a file.
#pragma once

namespace sonoflow {

class CrashLog;

/// Any of these may be null. What they point to must outlast the scope that holds them.
struct Activity {
  const char* node = nullptr;
  const char* node_type = nullptr;
  const char* plugin_version = nullptr;  // differs for each build of the node's plugin
  const char* file = nullptr;
  const CrashLog* log = nullptr;

  /// This thread's. A signal handler may call it.
  static Activity current() noexcept;
  /// The same, but on another file.
  Activity on_file(const char* path) const;
};

/// Keeps a crash for the next run to find.
class CrashLog {
 public:
  virtual ~CrashLog() = default;

  /// Runs in a signal handler, for an activity that has a node and a file. False if nothing was kept.
  virtual bool record(const Activity& activity, int signal) const noexcept = 0;
};

/// Makes an activity this thread's while it lasts. `parallel_for` passes it on to the threads that help.
class ActivityScope {
 public:
  explicit ActivityScope(const Activity& activity);
  ActivityScope(const ActivityScope&) = delete;
  ActivityScope& operator=(const ActivityScope&) = delete;
  ~ActivityScope();

 private:
  Activity outer_;
};

/// From now on, a crash in a node is shown and logged before it ends the process. This takes over the signals of the
/// whole process, so it is for a program's `main`, and never for the library.
void report_crashes();

/// Such as "segmentation fault". A signal handler may call it.
const char* crash_name(int signal) noexcept;

}  // namespace sonoflow
