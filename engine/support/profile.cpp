#include "engine/support/profile.hpp"

#include <fmt/format.h>
#include <oneapi/tbb/enumerable_thread_specific.h>

#include <algorithm>
#include <boost/json.hpp>
#include <map>
#include <utility>

#include "engine/support/print_table.hpp"

namespace sonoflow::profile {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::size_t most_events_per_thread = 500'000;

struct Total {
  double seconds = 0;
  std::size_t calls = 0;
};

struct Event {
  const char* name;
  double start, seconds;
};

struct ThreadLog {
  std::map<std::string, Total> totals;
  std::vector<Event> events;
};

bool enabled = false, tracing = false;
Clock::time_point origin;
tbb::enumerable_thread_specific<ThreadLog> logs;

double seconds_between(Clock::time_point from, Clock::time_point to) {
  return std::chrono::duration<double>(to - from).count();
}

void trace(const char* name, Clock::time_point start, double seconds) {
  std::vector<Event>& events = logs.local().events;
  if (events.size() < most_events_per_thread) events.push_back({name, seconds_between(origin, start), seconds});
}

}  // namespace

void start() { enabled = true; }

Tracing::Tracing() : was_enabled_(std::exchange(enabled, true)) {
  tracing = true;
  origin = Clock::now();
}

Tracing::~Tracing() {
  tracing = false;
  enabled = was_enabled_;
  for (ThreadLog& log : logs) log.events.clear();
}

Span::Span(const std::string& name) : name_(&name), start_(enabled ? Clock::now() : Clock::time_point()) {}

Span::~Span() {
  if (!enabled) return;
  const double seconds = seconds_between(start_, Clock::now());
  ThreadLog& log = logs.local();
  auto& [name, total] = *log.totals.try_emplace(*name_).first;
  total.seconds += seconds;
  ++total.calls;
  if (tracing) trace(name.c_str(), start_, seconds);
}

Detail::Detail(const char* name) : name_(name), start_(tracing ? Clock::now() : Clock::time_point()) {}

Detail::~Detail() {
  if (tracing) trace(name_, start_, seconds_between(start_, Clock::now()));
}

void print() {
  std::map<std::string, Total> totals;
  double all = 0;
  for (const ThreadLog& log : logs) {
    for (const auto& [name, total] : log.totals) {
      totals[name].seconds += total.seconds;
      totals[name].calls += total.calls;
      all += total.seconds;
    }
  }
  std::vector<std::pair<std::string, Total>> sorted(totals.begin(), totals.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second.seconds; });
  Cells rows{{"node", "calls", "seconds", "%"}};
  for (const auto& [name, total] : sorted) {
    rows.push_back({name, std::to_string(total.calls), fmt::format("{:.3f}", total.seconds),
                    fmt::format("{:.1f}", 100 * total.seconds / all)});
  }
  print_table(rows, 1, stderr);
}

std::string trace() {
  std::string text = R"({"traceEvents":[)";
  int thread = 0;
  const char* separator = "\n";
  for (const ThreadLog& log : logs) {
    for (const Event& event : log.events) {
      text += fmt::format(R"({}{{"name":{},"ph":"X","pid":0,"tid":{},"ts":{:.3f},"dur":{:.3f}}})",
                          std::exchange(separator, ",\n"), boost::json::serialize(boost::json::string_view(event.name)),
                          thread, 1e6 * event.start, 1e6 * event.seconds);
    }
    ++thread;
  }
  return text + "\n]}\n";
}

}  // namespace sonoflow::profile
