// Messages and progress on standard error.
#pragma once

#include <sonoflow/observer.hpp>

namespace sonoflow::cli {

/// Progress is a bar on a terminal, and elsewhere a line every few seconds.
class Terminal final : public Observer {
 public:
  /// `quiet` hides notes and progress, but not warnings.
  explicit Terminal(bool quiet);

  void note(const std::string& text) override;
  void warn(const std::string& text) override;
  void error(const std::string& text) override;
  void progress(const ProgressReport& report) override;

 private:
  void print(const std::string& line);
  void draw_bar(const std::string& title, double share, const std::string& details);
  void wipe_bar();

  bool quiet_;
  bool is_terminal_;
  bool bar_shown_ = false;
  double line_shown_at_ = 0;  // seconds into the current task
};

}  // namespace sonoflow::cli
