#include "engine/support/activity.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <utility>

namespace sonoflow {
namespace {

constinit thread_local Activity thread_activity;
constinit std::atomic<bool> reports_crashes = false;

/// Stands for a signal's number where a node has ended the process itself.
constexpr int called_exit = 0;

struct CrashSignal {
  int number;
  const char* name;
  struct sigaction earlier_action{};
};

constinit std::array<CrashSignal, 5> crash_signals{{{SIGSEGV, "segmentation fault"},
                                                    {SIGBUS, "bus error"},
                                                    {SIGFPE, "arithmetic fault"},
                                                    {SIGILL, "illegal instruction"},
                                                    {SIGABRT, "abort"}}};

/// A second stack for one thread, on which the handler can run when the first has overflowed.
class SignalStack {
 public:
  SignalStack() {
    const stack_t stack{.ss_sp = memory_.get(), .ss_flags = 0, .ss_size = bytes};
    sigaltstack(&stack, &earlier_);
  }
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;
  ~SignalStack() { sigaltstack(&earlier_, nullptr); }

 private:
  static constexpr std::size_t bytes = std::size_t{1} << 17U;  // for the widest registers and a journal's line

  std::unique_ptr<char[]> memory_ = std::make_unique_for_overwrite<char[]>(bytes);
  stack_t earlier_{};
};

void print_from_handler(std::initializer_list<const char*> texts) {
  for (const char* text : texts) {
    if (write(STDERR_FILENO, text, std::strlen(text)) < 0) return;
  }
}

void report_crash(const Activity& activity, int signal) {
  // The log comes first, as standard error may be a pipe that is closed or full.
  const bool is_logged = activity.file != nullptr && activity.log != nullptr && activity.log->record(activity, signal);
  print_from_handler({"\nerror: "});
  if (activity.file != nullptr) print_from_handler({activity.file, ": "});
  print_from_handler({"node ", activity.node, " (", activity.node_type, ") crashed: ", crash_name(signal), "\n"});
  if (is_logged) print_from_handler({"run the same command again to list this file as failed and go on\n"});
}

/// `exit` destroys its own thread's objects first, so this one sees a node call it before anything else has ended.
struct ExitWatch {
  ~ExitWatch() {
    if (thread_activity.node == nullptr) return;
    report_crash(thread_activity, called_exit);
    _exit(EXIT_FAILURE);
  }
};

/// It neither allocates nor locks, since the crash may have come while this thread did either.
void handle_crash(int signal) {
  static constinit std::atomic_flag is_handling;
  while (is_handling.test_and_set()) pause();  // until the thread that crashed first ends the process

  const Activity activity = Activity::current();
  if (activity.node != nullptr) report_crash(activity, signal);

  // The signal arrives again once this returns, and then gives the usual exit status and core file.
  for (const CrashSignal& each : crash_signals) sigaction(each.number, &each.earlier_action, nullptr);
  raise(signal);
}

}  // namespace

Activity Activity::current() noexcept { return thread_activity; }

Activity Activity::on_file(const char* path) const {
  Activity activity = *this;
  activity.file = path;
  return activity;
}

ActivityScope::ActivityScope(const Activity& activity) : outer_(std::exchange(thread_activity, activity)) {
  if (reports_crashes.load(std::memory_order_relaxed)) {
    thread_local const SignalStack stack;
    thread_local const ExitWatch watch;
  }
}

ActivityScope::~ActivityScope() { thread_activity = outer_; }

void report_crashes() {
  struct sigaction action{};
  action.sa_handler = handle_crash;
  action.sa_flags = SA_ONSTACK;
  sigfillset(&action.sa_mask);
  for (CrashSignal& each : crash_signals) sigaction(each.number, &action, &each.earlier_action);
  reports_crashes = true;
}

const char* crash_name(int signal) noexcept {
  for (const CrashSignal& each : crash_signals) {
    if (each.number == signal) return each.name;
  }
  return signal == called_exit ? "it called exit" : "unknown signal";
}

}  // namespace sonoflow
