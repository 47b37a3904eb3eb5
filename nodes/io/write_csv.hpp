#pragma once

#include <fmt/ranges.h>

#include "common/csv.hpp"
#include "nodes/io/row_writer.hpp"

namespace sonoflow::nodes {

struct WriteCsv final : RowWriter {
  static constexpr Info info{.name = "write_csv",
                             .summary =
                                 "Writes one table. A row is a clip or, if there is such an axis, a segment or "
                                 "frame; it holds the best label and its score, or else all the values.",
                             .role = SONO_WRITER,
                             .traits = SONO_STREAMS,
                             .extensions = "csv"};

  void parameters(Parameters& p) {
    choice_parameters(p);
    score_parameter(p);
  }

 private:
  void append_header(Text& text) const override {
    const auto out = fmt::appender(text);
    fmt::format_to(out, "file,start,end{}", labels.empty() ? "" : ",label,score");
    for (Index i = 0; labels.empty() && i < columns; ++i) fmt::format_to(out, ",{}", csv_text(value_name(i)));
    for (Index i = 0; all_scores && i < columns; ++i) fmt::format_to(out, ",{}", csv_text("score_" + labels[i]));
    text.push_back('\n');
  }

  void append_row(Text& text, const Row& row) override {
    const auto out = fmt::appender(text);
    fmt::format_to(out, "{},{:.6f},{:.6f}", csv_path(file), row.start, row.end);
    if (labels.empty()) {
      append_values(text, row.values);
    } else if (row.label < 0) {
      text.append(std::string(all_scores ? 2 + columns : 2, ','));
    } else {
      fmt::format_to(out, ",{},{:.6f}", csv_text(labels[row.label]), row.values[row.label]);
      if (all_scores) fmt::format_to(out, ",{:.6f}", fmt::join(row.values, ","));
    }
    text.push_back('\n');
  }
};

}  // namespace sonoflow::nodes
