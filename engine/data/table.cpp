#include "engine/data/table.hpp"

#include <cerrno>
#include <charconv>
#include <fstream>

#include "engine/data/row_parser.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/text.hpp"

namespace sonoflow {
namespace {

constexpr int rows_above_header = 50;
constexpr std::size_t sample_rows = 50, head_bytes = 1 << 16;
constexpr int certain_header = 3;  // no title has so many known headings
constexpr std::size_t max_columns_without_header = 100;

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

Table::Table(const fs::path& path, const std::vector<ColumnNames>& required, const FirstRow& first_row) : path_(path) {
  const auto header_score = [&](const TableRow& row) {
    const auto is_present = [&](const ColumnNames& names) {
      return std::ranges::any_of(row.cells, [&](const std::string& cell) { return contains(names, column_key(cell)); });
    };
    return std::ranges::all_of(required, is_present) ? certain_header : 0;
  };
  const auto is_first_row = [&](const TableRow& row) {
    return first_row.accepts && row.cells.size() > first_row.column && first_row.accepts(row.cells[first_row.column]);
  };
  const std::string text = read_text(path, max_table_bytes);
  if (!parse(text, {header_score, is_first_row})) {
    std::vector<std::string> wanted;
    for (const ColumnNames& names : required)
      wanted.push_back(fmt::format("a {} column ({})", names[0], fmt::join(names, ", ")));
    throw Error(fmt::format("{}: found no header with {}; its first line is \"{}\"", path.string(),
                            fmt::join(wanted, " and "),
                            text.substr(0, std::min<std::size_t>(text.find_first_of("\r\n"), 200))));
  }
  if (rows_.empty()) throw Error(fmt::format("{}: has no rows below its header", path_.string()));
}

std::optional<Table> Table::read(const fs::path& path, const TableClues& clues) {
  Table table(path, false);
  if (!table.parse(read_text(path, max_table_bytes), clues)) return std::nullopt;
  return table;
}

std::optional<Table> Table::sample(const fs::path& path, const TableClues& clues) {
  Table table(path, true);
  if (!table.parse(head_of(path), clues)) return std::nullopt;
  return table;
}

bool Table::parse(std::string_view text, const TableClues& clues) {
  if (lower_case(path_.extension().string()) == ".jsonl") {
    rows_ = rows_of_json_lines(text, path_, is_sample_);
    header_ = rows_.front();
    rows_.erase(rows_.begin());
    return width() > 0;
  }
  std::optional<RowParser> parser = find_header(text, clues);
  if (!parser) parser = find_first_row(text, clues);
  if (parser) read_rows(*parser);
  return parser.has_value();
}

/// The parser stands after the header.
std::optional<RowParser> Table::find_header(std::string_view text, const TableClues& clues) {
  std::optional<RowParser> best;
  int best_score = 0;
  for (const char separator : separators) {
    RowParser parser(text, separator);
    for (int above = 0; above <= rows_above_header; ++above) {
      const std::optional<TableRow> row = parser.next();
      if (!row) break;
      const int score = clues.header_score(*row);
      const bool is_wider = score == best_score && row->line == header_.line && row->cells.size() > width();
      if (score <= best_score && !is_wider) continue;
      best = parser;
      best_score = score;
      header_ = *row;
      rows_above_ = above;
      if (score >= certain_header) return best;
    }
  }
  return best;
}

/// The parser stands before the first row. The earliest one wins, and then the widest.
std::optional<RowParser> Table::find_first_row(std::string_view text, const TableClues& clues) {
  std::optional<RowParser> best;
  TableRow first;
  for (const char separator : separators) {
    RowParser parser(text, separator);
    TableRow previous;
    for (int above = 0; above <= rows_above_header; ++above) {
      const RowParser before = parser;
      const std::optional<TableRow> row = parser.next();
      if (!row) break;
      if (!clues.is_first_row(*row)) {
        previous = *row;
        continue;
      }
      if (!best || row->line < first.line || (row->line == first.line && row->cells.size() > first.cells.size())) {
        best = before;
        first = *row;
        const bool is_header = previous.cells.size() == first.cells.size() && previous.cells.size() > 1;
        header_ = is_header ? previous : TableRow();
        rows_above_ = is_header ? above - 1 : above;
      }
      break;
    }
  }
  widen_to(first.cells.size());
  return best;
}

/// Columns with no heading go by their numbers.
void Table::widen_to(std::size_t columns) {
  while (width() < columns) header_.cells.push_back(std::to_string(width() + 1));
}

void Table::read_rows(RowParser& parser) {
  while (std::optional<TableRow> row = parser.next()) {
    // No cell holds a tab, so a longer row only shows that the first one ended in empty cells.
    if (!has_header() && parser.separator() == '\t') widen_to(std::min(row->cells.size(), max_columns_without_header));
    if (!is_sample_) check_row(*row, parser);
    if (has_header() && row->cells == header_.cells) continue;  // two tables, pasted together
    rows_.push_back(std::move(*row));
    if (is_sample_ && rows_.size() == sample_rows) break;
  }
  for (TableRow& row : rows_) row.cells.resize(width());
}

void Table::check_row(const TableRow& row, const RowParser& parser) const {
  if (parser.unclosed()) throw Error(fmt::format("{}: a quote is never closed", origin(row)));
  if (parser.swallowed_separators() >= std::max<std::size_t>(width() - 1, 1))
    throw Error(fmt::format("{}: a quote runs on over the rows below; close it, or remove it", origin(row)));
  if (row.cells.size() > width()) {
    throw Error(fmt::format("{}: has {} cells, but the {} has {}; put quotes round a cell that holds the separator",
                            origin(row), row.cells.size(), has_header() ? "header" : "first row", width()));
  }
}

std::optional<std::size_t> Table::find(const ColumnNames& names) const {
  for (const std::string& name : names) {
    const auto found = std::ranges::find(header_.cells, name, column_key);
    if (found == header_.cells.end()) continue;
    if (!is_sample_ && std::ranges::count(header_.cells, name, column_key) > 1)
      throw Error(fmt::format("{}: two columns are named {}", origin(header_), name));
    return found - header_.cells.begin();
  }
  return std::nullopt;
}

std::optional<std::size_t> Table::find_named(const std::string& name) const {
  const std::size_t column = find({column_key(name)}).value_or(column_number(name).value_or(width()));
  return column < width() ? std::optional(column) : std::nullopt;
}

const std::string& Table::cell(const TableRow& row, std::size_t column) const {
  if (row.cells[column].empty()) throw Error(fmt::format("{}: the column {} is empty", origin(row), heading(column)));
  return row.cells[column];
}

std::string Table::origin(const TableRow& row) const { return fmt::format("{}:{}", path_.string(), row.line); }

std::string head_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw Error(fmt::format("{}: {}", path.string(), std::generic_category().message(errno)));
  std::string head(head_bytes, '\0');
  file.read(head.data(), std::ssize(head));
  head.resize(file.gcount());
  if (head.starts_with("\xef\xbb\xbf")) head.erase(0, 3);
  return head;
}

std::string listed_path(const fs::path& base, std::string written) {
  std::error_code error;
  if (written.find('\\') != std::string::npos && !fs::exists(base / written, error)) {
    std::ranges::replace(written, '\\', '/');
  }
  return (base / written).string();
}

}  // namespace sonoflow
