#pragma once

#include <boost/json/serialize.hpp>
#include <boost/locale/encoding_utf.hpp>

#include "nodes/io/row_writer.hpp"

namespace sonoflow::nodes {

struct WriteJsonl final : RowWriter {
  static constexpr Info info{.name = "write_jsonl",
                             .summary = "Writes the rows of write_csv as JSON Lines: an object on each line.",
                             .role = SONO_WRITER,
                             .traits = SONO_STREAMS,
                             .extensions = "jsonl"};

  void parameters(Parameters& p) {
    choice_parameters(p);
    score_parameter(p);
  }

 private:
  static std::string quoted(const std::string& text) {
    if (boost::locale::conv::utf_to_utf<char>(text) != text) fail("JSON cannot hold a name that is not UTF-8");
    return boost::json::serialize(boost::json::string_view(text));
  }

  /// With `opening` in place of the first comma.
  static void append_numbers(Text& text, char opening, std::span<const float> values) {
    const std::size_t start = text.size();
    append_values(text, values, "null");
    if (!values.empty()) text[start] = opening;
  }

  void append_row(Text& text, const Row& row) override {
    const auto out = fmt::appender(text);
    fmt::format_to(out, R"({{"file":{},"start":{:.6f},"end":{:.6f})", quoted(file), row.start, row.end);
    if (is_one_number && !row.values.empty()) {
      text.append(std::string_view(R"(,"value")"));
      append_numbers(text, ':', row.values);
    } else if (labels.empty()) {
      text.append(std::string_view(R"(,"values":)"));
      append_numbers(text, '[', row.values);
      text.push_back(']');
    } else if (row.label < 0) {
      fmt::format_to(out, R"(,"label":null,"score":null)");
    } else {
      fmt::format_to(out, R"(,"label":{},"score")", quoted(labels[row.label]));
      append_numbers(text, ':', row.values.subspan(row.label, 1));
      for (Index i = 0; all_scores && i < columns; ++i) {
        fmt::format_to(out, "{}{}", i == 0 ? R"(,"scores":{)" : ",", quoted(labels[i]));
        append_numbers(text, ':', row.values.subspan(i, 1));
      }
      if (all_scores) text.push_back('}');
    }
    text.append(std::string_view("}\n"));
  }
};

}  // namespace sonoflow::nodes
