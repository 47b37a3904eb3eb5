// The parts of a report page: one file, with no scripts and nothing fetched. Arguments named `html`
// are markup; all other text is escaped.
#pragma once

#include <sonoflow/spec.hpp>

#include "engine/support/print_table.hpp"

namespace sonoflow::page {

std::string escaped(const std::string& text);
std::string percent(double share);

std::string document(const std::string& title, const std::string& html);
std::string section(const std::string& heading, const std::string& html);
/// The first row is the header. Columns from `first_number` on are aligned to the right.
std::string table(const Cells& rows, std::size_t first_number);

struct Line {
  std::vector<std::pair<double, double>> points{};
  std::size_t colour = 0;
  bool faint = false;
  bool is_scatter = false;  // its points are not joined
};

struct Tick {
  double at;
  std::string label;
};

struct Chart {
  std::string title, x_title;
  std::vector<Line> lines{};
  std::vector<Tick> x_ticks{};  // empty for round numbers
  double y_top = 0;             // the least height
  int width = 460, height = 250;
  bool starts_at_zero = true;  // otherwise both axes span just the points

  std::string svg() const;
};

/// Names in the colours of lines 0, 1 and so on.
std::string legend(const std::vector<std::string>& names);

}  // namespace sonoflow::page
