#pragma once

#include "nodes/io/row_writer.hpp"

namespace sonoflow::nodes {

struct WriteAudacity final : RowWriter {
  static constexpr Info info{.name = "write_audacity",
                             .summary = "Writes an Audacity label track for each input file.",
                             .role = SONO_WRITER,
                             .traits = SONO_FILE_PER_INPUT | SONO_STREAMS,
                             .extensions = "labels.txt"};

  void parameters(Parameters& p) { choice_parameters(p); }

 private:
  void append_header(Text& /*text*/) const override {
    if (labels.empty()) fail("needs a model's scores");
  }

  void append_row(Text& text, const Row& row) override {
    if (row.label < 0) return;
    fmt::format_to(fmt::appender(text), "{:.6f}\t{:.6f}\t{}\n", row.start, row.end,
                   tab_separated_text(labels[row.label]));
  }
};

}  // namespace sonoflow::nodes
