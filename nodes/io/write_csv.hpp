#pragma once

#include <fmt/compile.h>
#include <fmt/format.h>

#include <sonoflow/csv.hpp>
#include <sonoflow/node.hpp>

#include "nodes/kernels/feature_axes.hpp"

namespace sonoflow::nodes {

struct WriteCsv {
  static constexpr Info info{.name = "write_csv",
                             .summary =
                                 "Writes one table. A row is a clip or, if there is such an axis, a segment or "
                                 "frame; it holds the best label and its score, or else all the values.",
                             .role = SONO_SINK,
                             .extensions = "csv"};

  void write(const Record& record) {
    const Spec spec = from_abi(*record.spec);
    const Tensor values = record.values();
    const auto sequence = std::ranges::find_if(spec.axes, kernels::is_sequence);
    const bool stepped = sequence != spec.axes.end();
    const Extents steps = stepped ? values.around(static_cast<int>(sequence - spec.axes.begin())) : values.around(0, 0);
    const Index columns = steps.outer * steps.inner;
    const bool labelled = record.labels != nullptr && spec.ends_with({"class"}) && columns == values.dim(-1);

    fmt::memory_buffer text;
    if (record.opens_output != 0) {
      columns_ = columns;
      append_header(text, labelled);
    } else if (columns != columns_) {
      fail("gives ", columns, " columns, but earlier files gave ", columns_,
           "; fix the reader's rate, channels and clip");
    }
    const std::string file = csv_path(record.file);
    for (Index step = 0; step < steps.size; ++step) {
      const double start = record.start + (stepped ? static_cast<double>(step) * sequence->step : 0);
      if (step > 0 && start > record.end) break;  // the rest repeats a file shorter than its clip
      const double end = step + 1 < steps.size ? std::min(start + sequence->step, record.end) : record.end;
      fmt::format_to(fmt::appender(text), "{},{:.6f},{:.6f}", file, start, end);
      const float* row = &values[step * steps.inner];
      if (labelled) {
        const float* best = std::max_element(row, row + columns);
        fmt::format_to(fmt::appender(text), ",{},{:.6f}", csv_text(record.labels[best - row]), *best);
      } else {
        append_values(text, row, steps);
      }
      text.push_back('\n');
    }
    record.emit({text.data(), text.size()});
  }

 private:
  void append_header(fmt::memory_buffer& text, bool labelled) const {
    fmt::format_to(fmt::appender(text), "file,start,end{}", labelled ? ",label,score" : "");
    for (Index i = 0; !labelled && i < columns_; ++i) fmt::format_to(fmt::appender(text), ",value_{}", i);
    text.push_back('\n');
  }

  static void append_values(fmt::memory_buffer& text, const float* row, Extents steps) {
    for (Index outer = 0; outer < steps.outer; ++outer, row += steps.size * steps.inner) {
      for (Index i = 0; i < steps.inner; ++i) fmt::format_to(fmt::appender(text), FMT_COMPILE(",{}"), row[i]);
    }
  }

  Index columns_ = 0;
};

}  // namespace sonoflow::nodes
