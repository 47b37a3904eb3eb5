#pragma once

#include <fmt/format.h>

#include <cstdint>

#include "engine/support/text.hpp"

namespace sonoflow {

using Cells = std::vector<std::vector<std::string>>;

/// Columns from `first_number` on are aligned to the right.
inline std::string format_table(const Cells& rows, std::size_t first_number = SIZE_MAX) {
  std::string text;
  std::vector<std::size_t> widths(rows.at(0).size());
  for (const auto& row : rows)
    std::ranges::transform(row, widths, widths.begin(),
                           [](const std::string& cell, std::size_t width) { return std::max(width, cell.size()); });
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line +=
          i < first_number ? fmt::format("{:<{}}  ", row[i], widths[i]) : fmt::format("{:>{}}  ", row[i], widths[i]);
    }
    text += boost::trim_right_copy(line) + '\n';
  }
  return text;
}

inline void print_table(const Cells& rows, std::size_t first_number = SIZE_MAX, std::FILE* out = stdout) {
  fmt::print(out, "{}", format_table(rows, first_number));
  std::fflush(out);
}

}  // namespace sonoflow
