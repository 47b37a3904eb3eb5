#include "engine/cli/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <indicators/progress_bar.hpp>
#include <iostream>

namespace sonoflow::cli {
namespace {

constexpr double seconds_between_lines = 5;
constexpr double shortest_task_mentioned = 0.5;  // seconds
constexpr std::size_t bar_width = 10;
constexpr const char* erase_rest_of_line = "\x1b[K";

std::string clock_time(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::ceil(seconds));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string throughput(const ProgressReport& report) {
  const double rate = static_cast<double>(report.done) / report.seconds;
  return fmt::format("{:.{}f} {}/s", rate, rate < 10 ? 2 : 0, report.unit);
}

std::size_t terminal_columns() {
  constexpr std::size_t usual_columns = 80;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : usual_columns;
}

}  // namespace

Terminal::Terminal(bool quiet) : quiet_(quiet), is_terminal_(isatty(STDERR_FILENO) != 0) {}

void Terminal::note(const std::string& text) {
  if (!quiet_) print(text);
}

void Terminal::warn(const std::string& text) { print("warning: " + text); }

void Terminal::error(const std::string& text) { print("error: " + text); }

void Terminal::progress(const ProgressReport& report) {
  if (report.state != ProgressReport::running) {
    wipe_bar();
    line_shown_at_ = 0;
    if (report.state == ProgressReport::abandoned || report.seconds < shortest_task_mentioned) return;
    return note(fmt::format("{}: {} {} in {:.1f} s, {}", report.task, report.done, report.unit, report.seconds,
                            throughput(report)));
  }
  if (quiet_ || report.done == 0) return;
  const double share = static_cast<double>(report.done) / static_cast<double>(report.total);
  const double seconds_left = report.seconds / share - report.seconds;
  const std::string details = fmt::format("{:.0f} %, {} left, {}", 100 * share, clock_time(seconds_left),
                                          report.detail.empty() ? throughput(report) : report.detail);
  if (is_terminal_) {
    draw_bar(report.task, share, details);
  } else if (report.seconds - line_shown_at_ >= seconds_between_lines) {
    line_shown_at_ = report.seconds;
    print(report.task + ": " + details);
  }
}

void Terminal::print(const std::string& line) {
  wipe_bar();
  std::cerr << line + '\n';
}

void Terminal::draw_bar(const std::string& title, double share, const std::string& details) {
  namespace option = indicators::option;
  std::ostringstream text;
  indicators::ProgressBar bar(option::BarWidth{bar_width}, option::PrefixText{title + ' '},
                              option::PostfixText{details}, option::Stream{text});
  bar.set_progress(std::min<std::size_t>(static_cast<std::size_t>(100 * share), 99));  // at 100 it ends the line
  // The library pads to the width of standard output, which need not be this terminal. A line that wrapped could not
  // be drawn over.
  const std::string padded = text.str();
  const std::size_t length = std::min(padded.find_last_not_of(" \r") + 1, terminal_columns() - 1);
  std::cerr << '\r' + padded.substr(0, length) + erase_rest_of_line;
  bar_shown_ = true;
}

void Terminal::wipe_bar() {
  if (bar_shown_) std::cerr << '\r' << erase_rest_of_line;
  bar_shown_ = false;
}

}  // namespace sonoflow::cli
