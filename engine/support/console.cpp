#include "engine/support/console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <indicators/progress_bar.hpp>
#include <iostream>
#include <mutex>
#include <set>

namespace sonoflow::console {
namespace {

struct State {
  std::mutex mutex;
  bool quiet = false;
  bool terminal = isatty(STDERR_FILENO) != 0;
  bool bar_shown = false;
  std::set<std::string> warnings;

  void wipe_bar() {
    if (bar_shown) std::cerr << "\r\x1b[K";
    bar_shown = false;
  }

  void print(const std::string& line) {
    wipe_bar();
    std::cerr << line + '\n';
  }
};

State& state() {
  static State instance;
  return instance;
}

std::string clock_time(double seconds) {
  const auto whole = static_cast<Index>(std::ceil(seconds));
  return whole < 3600 ? fmt::format("{}:{:02}", whole / 60, whole % 60)
                      : fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string throughput(Index done, double seconds, const std::string& unit) {
  const double rate = static_cast<double>(done) / seconds;
  return fmt::format("{:.{}f} {}/s", rate, rate < 10 ? 2 : 0, unit);
}

void draw_bar(const std::string& title, double share, const std::string& details) {
  namespace option = indicators::option;
  std::ostringstream text;
  indicators::ProgressBar bar(option::BarWidth{20}, option::PrefixText{title + ' '}, option::PostfixText{details},
                              option::Stream{text});
  bar.set_progress(std::min<std::size_t>(static_cast<std::size_t>(100 * share), 99));
  // The library pads to the width of standard output, which need not be this terminal.
  const std::string padded = text.str();
  std::cerr << '\r' + padded.substr(0, padded.find_last_not_of(" \r") + 1) + "\x1b[K";
  state().bar_shown = true;
}

}  // namespace

void set_quiet(bool quiet) { state().quiet = quiet; }

void note(const std::string& line) {
  const std::scoped_lock lock(state().mutex);
  if (!state().quiet) state().print(line);
}

void warn(const std::string& line) {
  const std::scoped_lock lock(state().mutex);
  if (state().warnings.insert(line).second) state().print("warning: " + line);
}

void error(const std::string& line) {
  const std::scoped_lock lock(state().mutex);
  state().print("error: " + line);
}

Progress::Progress(std::string title, Index total, std::string unit)
    : title_(std::move(title)), unit_(std::move(unit)), total_(total) {}

Progress::~Progress() {
  const std::scoped_lock lock(state().mutex);
  state().wipe_bar();
  if (state().quiet || std::uncaught_exceptions() > 0 || seconds() < 0.5) return;
  state().print(
      fmt::format("{}: {} {} in {:.1f} s, {}", title_, done_, unit_, seconds(), throughput(done_, seconds(), unit_)));
}

void Progress::cancel(Index count) {
  const std::scoped_lock lock(state().mutex);
  total_ -= count;
}

void Progress::advance(Index count) {
  const std::scoped_lock lock(state().mutex);
  done_ += count;
  const double now = seconds();
  if (state().quiet || done_ == 0 || now - shown_at_ < (state().terminal ? 0.1 : 5)) return;
  shown_at_ = now;
  const double share = static_cast<double>(done_) / static_cast<double>(total_);
  const std::string details =
      fmt::format("{:.0f} %, {}, {} left", 100 * share, throughput(done_, now, unit_), clock_time(now / share - now));
  if (state().terminal) {
    draw_bar(title_, share, details);
  } else {
    state().print(title_ + ": " + details);
  }
}

}  // namespace sonoflow::console
