#include "engine/support/notify.hpp"

#include <oneapi/tbb/task_scheduler_observer.h>

#include <mutex>
#include <set>
#include <utility>

#include "engine/support/threads.hpp"

namespace sonoflow::notify {

/// The way to one observer.
class Channel {
 public:
  explicit Channel(Observer& observer) : observer_(&observer) {}

  /// Calls `work` with the observer, while no other thread does. Its exception is kept for `throw_if_stopped`, since
  /// it may not pass through a plugin or a destructor.
  template <class Work>
  void tell(const Work& work) {
    const std::scoped_lock lock(mutex_);
    try {
      work(*observer_);
    } catch (...) {
      if (!reason_to_stop_) reason_to_stop_ = std::current_exception();
    }
  }

  void throw_if_stopped() {
    const std::scoped_lock lock(mutex_);
    if (reason_to_stop_) std::rethrow_exception(reason_to_stop_);
  }

  std::set<std::string> warnings;  // so far; use it within `tell`

 private:
  Observer* observer_;
  std::mutex mutex_;
  std::exception_ptr reason_to_stop_;
};

namespace {

constexpr double seconds_between_reports = 0.1;

/// It is weak, since a worker may be told only after the call has ended that it has left the call's arena.
thread_local std::weak_ptr<Channel> thread_channel;

std::shared_ptr<Channel> current_channel() {
  if (std::shared_ptr<Channel> channel = thread_channel.lock()) return channel;
  static Observer standard_error;
  static const auto fallback = std::make_shared<Channel>(standard_error);
  return fallback;
}

/// While it lasts, this thread and each worker that joins its arena use one channel.
class ArenaChannel : tbb::task_scheduler_observer {
 public:
  explicit ArenaChannel(const std::shared_ptr<Channel>& channel)
      : channel_(channel), outer_(std::exchange(thread_channel, channel)) {
    observe(true);
  }
  ArenaChannel(const ArenaChannel&) = delete;
  ArenaChannel& operator=(const ArenaChannel&) = delete;
  ~ArenaChannel() override {
    observe(false);
    thread_channel = outer_;
  }

 private:
  void on_scheduler_entry(bool is_worker) override {
    if (is_worker) thread_channel = channel_;
  }
  void on_scheduler_exit(bool is_worker) override {
    if (is_worker) thread_channel.reset();
  }

  std::weak_ptr<Channel> channel_, outer_;
};

}  // namespace

void with_observer(Observer& observer, int threads, const std::function<void()>& work) {
  const auto channel = std::make_shared<Channel>(observer);
  with_threads(threads, [&] {
    const ArenaChannel arena(channel);
    try {
      work();
    } catch (...) {
      channel->throw_if_stopped();  // on its way through a plugin, that reason has become a mere text
      throw;
    }
  });
  channel->throw_if_stopped();
}

void note(const std::string& line) {
  current_channel()->tell([&](Observer& observer) { observer.note(line); });
}

void warn(const std::string& line) {
  const std::shared_ptr<Channel> channel = current_channel();
  channel->tell([&](Observer& observer) {
    if (channel->warnings.insert(line).second) observer.warn(line);
  });
}

void error(const std::string& line) {
  current_channel()->tell([&](Observer& observer) { observer.error(line); });
}

Progress::Progress(std::string task, Index total, std::string unit)
    : channel_(current_channel()), report_{.task = std::move(task), .unit = std::move(unit), .total = total} {}

Progress::~Progress() {
  channel_->tell([&](Observer& observer) {
    report_.seconds = seconds();
    report_.state = std::uncaught_exceptions() > 0 ? ProgressReport::abandoned : ProgressReport::finished;
    observer.progress(report_);
  });
}

void Progress::cancel(Index count) {
  channel_->tell([&](Observer& /*observer*/) { report_.total -= count; });
}

void Progress::set_detail(std::string detail) {
  channel_->tell([&](Observer& /*observer*/) { report_.detail = std::move(detail); });
}

void Progress::advance(Index count) {
  channel_->tell([&](Observer& observer) {
    report_.done += count;
    if (const double now = seconds(); now - report_.seconds >= seconds_between_reports) {
      report_.seconds = now;
      observer.progress(report_);
    }
    if (observer.should_stop()) throw Stopped();
  });
  channel_->throw_if_stopped();
}

}  // namespace sonoflow::notify
