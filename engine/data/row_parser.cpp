#include "engine/data/row_parser.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <map>

#include "engine/support/errors.hpp"
#include "engine/support/text.hpp"

namespace sonoflow {

std::optional<TableRow> RowParser::next() {
  while (at_ < text_.size()) {
    swallowed_ = 0;
    TableRow row{line_, {cell()}};
    while (take(separator_)) row.cells.push_back(cell());
    take('\r');
    take('\n');
    ++line_;
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) return row;
  }
  return std::nullopt;
}

bool RowParser::take(char c) {
  const bool found = at_ < text_.size() && text_[at_] == c;
  at_ += found ? 1 : 0;
  return found;
}

bool RowParser::ends_cell(std::size_t position) const {
  return position >= text_.size() || text_[position] == separator_ || text_[position] == '\n' ||
         text_[position] == '\r';
}

bool RowParser::quotes_enclose_cell() const {
  for (std::size_t position = at_ + 1; position < text_.size() && text_[position] != separator_; ++position) {
    if (text_[position] != '"') continue;
    if (text_.substr(position, 2) != "\"\"") return ends_cell(text_.find_first_not_of(' ', position + 1));
    ++position;
  }
  return false;
}

/// From after the opening quote to after the closing one.
std::string RowParser::quoted_text() {
  std::string content;
  std::size_t separators = 0;
  while (at_ < text_.size() && (text_[at_] != '"' || text_.substr(at_, 2) == "\"\"")) {
    take('"');  // the first of two
    if (text_[at_] == '\n') ++line_;
    if (text_[at_] == separator_ && text_.substr(at_ + 1, 1) != " ") ++separators;
    content += text_[at_++];
  }
  unclosed_ = !take('"');
  if (content.find_first_of("\r\n") != std::string::npos) swallowed_ += separators;
  return content;
}

std::string RowParser::cell() {
  at_ = std::min(text_.find_first_not_of(' ', at_), text_.size());
  std::string content;
  if (text_.substr(at_, 1) == "\"" && (separator_ != '\t' || quotes_enclose_cell())) {
    ++at_;
    content = quoted_text();
  }
  while (!ends_cell(at_)) content += text_[at_++];
  return trimmed(content);
}

std::vector<TableRow> rows_of_json_lines(std::string_view text, const fs::path& path, bool skip_faults) {
  constexpr std::size_t max_keys = 1000;
  std::vector<TableRow> rows{{.line = 1, .cells = {}}};
  std::map<std::string, std::size_t> columns;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (trimmed(line).empty()) continue;
    boost::system::error_code error;
    const boost::json::value value = boost::json::parse(line, error);
    if (!value.is_object() && skip_faults) continue;
    if (!value.is_object()) throw Error(fmt::format("{}:{}: is not a JSON object", path.string(), number));
    TableRow row{.line = number, .cells = {}};
    for (const auto& [key, item] : value.get_object()) {
      const auto [entry, is_new] = columns.try_emplace(key, columns.size());
      if (is_new) rows[0].cells.emplace_back(key);
      row.cells.resize(columns.size());
      if (item.is_null()) continue;
      row.cells[entry->second] = item.is_string()   ? trimmed(item.get_string())
                                 : item.is_double() ? fmt::to_string(item.get_double())
                                                    : boost::json::serialize(item);
    }
    if (columns.size() > max_keys && skip_faults) break;
    if (columns.size() > max_keys) throw Error(fmt::format("{}: has more than {} keys", path.string(), max_keys));
    rows.push_back(std::move(row));
  }
  for (TableRow& row : rows) row.cells.resize(columns.size());
  return rows;
}

}  // namespace sonoflow
