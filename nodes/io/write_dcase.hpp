#pragma once

#include <filesystem>

#include "nodes/io/row_writer.hpp"

namespace sonoflow::nodes {

struct WriteDcase final : RowWriter {
  static constexpr Info info{.name = "write_dcase",
                             .summary =
                                 "Writes a DCASE submission. A line has a file's path, from its folder on if that is "
                                 "called audio, then a tab and its label.",
                             .role = SONO_WRITER,
                             .traits = SONO_STREAMS,
                             .extensions = "txt"};

  WriteDcase() {
    per_file = true;
    top = {"", 1};
  }

 private:
  void append_header(Text& /*text*/) const override {
    if (labels.empty()) fail("needs a model's scores");
    if (file.find_first_of("\t\r\n") != std::string::npos) fail("cannot hold a name with a tab or line break");
  }

  void append_row(Text& text, const Row& row) override {
    const std::filesystem::path path = file;
    const std::string name = path.parent_path().filename() == "audio" ? "audio" / path.filename() : path;
    fmt::format_to(fmt::appender(text), "{}{}\t{}\n", tab_separated_text(name) == name ? "" : "./", name,
                   tab_separated_text(labels[row.label]));
  }
};

}  // namespace sonoflow::nodes
