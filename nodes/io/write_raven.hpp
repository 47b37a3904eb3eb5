#pragma once

#include "nodes/io/row_writer.hpp"

namespace sonoflow::nodes {

struct WriteRaven final : RowWriter {
  static constexpr Info info{.name = "write_raven",
                             .summary = "Writes a Raven selection table of labels for each input file.",
                             .role = SONO_WRITER,
                             .traits = SONO_FILE_PER_INPUT | SONO_STREAMS,
                             .extensions = "selections.txt"};

  void parameters(Parameters& p) { choice_parameters(p); }

 private:
  void append_header(Text& text) const override {
    if (labels.empty()) fail("needs a model's scores");
    text.append(std::string_view(
        "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tAnnotation\tScore\n"));
  }

  void append_row(Text& text, const Row& row) override {
    if (row.label < 0) return;
    fmt::format_to(fmt::appender(text), "{}\tSpectrogram 1\t1\t{:.6f}\t{:.6f}\t0.0\t{:.1f}\t{}\t{:.6f}\n", rows_written,
                   row.start, row.end, sample_rate / 2, tab_separated_text(labels[row.label]), row.values[row.label]);
  }
};

}  // namespace sonoflow::nodes
