#pragma once

#include "nodes/io/row_writer.hpp"

namespace sonoflow::nodes {

struct WriteArff final : RowWriter {
  static constexpr Info info{.name = "write_arff",
                             .summary = "Writes the rows of write_csv in Weka's ARFF format.",
                             .role = SONO_WRITER,
                             .traits = SONO_STREAMS,
                             .extensions = "arff"};

  void parameters(Parameters& p) {
    choice_parameters(p);
    score_parameter(p);
  }

 private:
  static std::string quoted(const std::string& text) {
    constexpr std::string_view special = "\\'\n\r\t", letters = "\\'nrt";
    std::string result = "'";
    for (const char c : text) {
      const std::size_t which = special.find(c);
      result += which == std::string_view::npos ? std::string{c} : std::string{'\\', letters[which]};
    }
    return result + '\'';
  }

  void append_header(Text& text) const override {
    const auto out = fmt::appender(text);
    fmt::format_to(out,
                   "@relation sonoflow\n\n@attribute file string\n@attribute start numeric\n@attribute end numeric\n");
    for (const std::string& label : labels)
      fmt::format_to(out, "{}{}", &label == labels.data() ? "@attribute label {" : ",", quoted(label));
    if (!labels.empty()) fmt::format_to(out, "}}\n@attribute score numeric\n");
    for (Index i = 0; (labels.empty() || all_scores) && i < columns; ++i)
      fmt::format_to(out, "@attribute {} numeric\n", labels.empty() ? value_name(i) : quoted("score_" + labels[i]));
    fmt::format_to(out, "\n@data\n");
  }

  void append_row(Text& text, const Row& row) override {
    fmt::format_to(fmt::appender(text), "{},{:.6f},{:.6f}", quoted(file), row.start, row.end);
    if (row.label >= 0) {
      text.append(',' + quoted(labels[row.label]));
      append_values(text, row.values.subspan(row.label, 1), "?");
    } else if (!labels.empty()) {
      text.append(std::string_view(",?,?"));
    }
    if (labels.empty() || all_scores)
      append_values(text, row.values.empty() ? std::span<const float>(std::vector<float>(columns, NAN)) : row.values,
                    "?");
    text.push_back('\n');
  }
};

}  // namespace sonoflow::nodes
