#include "engine/data/table.hpp"

#include <charconv>

#include "engine/support/errors.hpp"
#include "engine/support/text.hpp"

namespace sonoflow {

/// RFC 4180, with any of CR, LF and CRLF as the end of a line.
class RowParser {
 public:
  RowParser(std::string_view text, char separator) : text_(text), separator_(separator) {}

  /// The next row that is not empty.
  std::optional<TableRow> next() {
    while (at_ < text_.size()) {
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

  /// Whether the text ended inside quotes.
  bool unclosed() const { return unclosed_; }

 private:
  bool take(char c) {
    const bool found = at_ < text_.size() && text_[at_] == c;
    at_ += found ? 1 : 0;
    return found;
  }

  std::string cell() {
    std::string content;
    while (take(' ')) {
    }
    for (bool quoted = take('"'); quoted;) {
      unclosed_ = at_ == text_.size();
      if (unclosed_ || (take('"') && (at_ == text_.size() || text_[at_] != '"'))) break;
      line_ += text_[at_] == '\n' ? 1 : 0;
      content += text_[at_++];
    }
    while (at_ < text_.size() && text_[at_] != separator_ && text_[at_] != '\n' && text_[at_] != '\r')
      content += text_[at_++];
    return trimmed(content);
  }

  std::string_view text_;
  char separator_;
  std::size_t at_ = 0;
  int line_ = 1;
  bool unclosed_ = false;
};

namespace {

constexpr int rows_above_header = 50;

constexpr std::string_view separators = ",;\t|";

}  // namespace

std::string column_key(const std::string& heading) {
  std::string key = folded(heading);
  std::ranges::replace_if(key, [](char c) { return c == ' ' || c == '-'; }, '_');
  return key;
}

std::optional<std::size_t> column_number(const std::string& name) {
  std::size_t number = 0;
  const char* end = name.data() + name.size();
  if (std::from_chars(name.data(), end, number).ptr != end || number == 0) return std::nullopt;
  return number - 1;
}

Table::Table(const fs::path& path, const std::vector<ColumnNames>& required, const FirstRow& first_row,
             bool may_be_empty)
    : path_(path) {
  const std::string text = read_text(path, max_table_bytes);
  for (const char separator : separators) {
    RowParser parser(text, separator);
    for (int i = 0; i <= rows_above_header; ++i) {
      header_ = parser.next().value_or(TableRow{});
      if (std::ranges::all_of(required, [&](const ColumnNames& names) { return find(names).has_value(); })) {
        read_rows(parser);
        if (rows_.empty() && !may_be_empty) throw Error("{}: has no rows below its header", path_.string());
        return;
      }
    }
  }
  header_ = {};
  if (std::optional<RowParser> parser = first_row.accepts ? find_first_row(text, first_row) : std::nullopt) {
    read_rows(*parser);
    return;
  }
  std::vector<std::string> wanted;
  for (const ColumnNames& names : required)
    wanted.push_back(fmt::format("a {} column ({})", names[0], fmt::join(names, ", ")));
  throw Error("{}: found no header with {}; its first line is \"{}\"", path.string(), fmt::join(wanted, " and "),
              text.substr(0, std::min<std::size_t>(text.find_first_of("\r\n"), 200)));
}

/// Also makes up the header.
std::optional<RowParser> Table::find_first_row(std::string_view text, const FirstRow& first_row) {
  std::optional<RowParser> best;
  int best_line = 0;
  for (const char separator : separators) {
    RowParser parser(text, separator);
    for (int i = 0; i <= rows_above_header; ++i) {
      const RowParser before = parser;
      const TableRow row = parser.next().value_or(TableRow{});
      if (row.cells.size() <= first_row.column || !first_row.accepts(row.cells[first_row.column])) continue;
      if (best && (row.line > best_line || (row.line == best_line && row.cells.size() <= width()))) break;
      best = before;
      best_line = row.line;
      header_.cells.clear();
      while (width() < row.cells.size()) header_.cells.push_back(std::to_string(width() + 1));
      break;
    }
  }
  return best;
}

void Table::read_rows(RowParser& parser) {
  while (std::optional<TableRow> row = parser.next()) {
    if (parser.unclosed()) throw Error("{}: a quote is never closed", origin(*row));
    if (row->cells.size() > header_.cells.size()) {
      throw Error("{}: has {} cells, but the {} has {}; put quotes round a cell that holds the separator", origin(*row),
                  row->cells.size(), has_header() ? "header" : "first row", header_.cells.size());
    }
    if (row->cells == header_.cells) continue;  // two tables, pasted together
    row->cells.resize(header_.cells.size());
    rows_.push_back(std::move(*row));
  }
}

std::optional<std::size_t> Table::find(const ColumnNames& names) const {
  for (const std::string& name : names) {
    const auto found = std::ranges::find(header_.cells, name, column_key);
    if (found == header_.cells.end()) continue;
    if (std::ranges::count(header_.cells, name, column_key) > 1)
      throw Error("{}: two columns are named {}", origin(header_), name);
    return found - header_.cells.begin();
  }
  return std::nullopt;
}

std::size_t Table::require(const std::string& name) const {
  const std::size_t column = find({name}).value_or(column_number(name).value_or(width()));
  if (column >= width())
    throw Error("{}: has no column {}; it has {}", path_.string(), name, fmt::join(header_.cells, ", "));
  return column;
}

const std::string& Table::cell(const TableRow& row, std::size_t column) const {
  if (row.cells[column].empty()) throw Error("{}: the column {} is empty", origin(row), heading(column));
  return row.cells[column];
}

std::string Table::origin(const TableRow& row) const { return fmt::format("{}:{}", path_.string(), row.line); }

std::string listed_path(const fs::path& base, std::string written) {
  std::error_code error;
  if (written.find('\\') != std::string::npos && !fs::exists(base / written, error)) {
    std::ranges::replace(written, '\\', '/');
  }
  return (base / written).string();
}

}  // namespace sonoflow
