// Tables as people save them: commas, semicolons or tabs, quotes, empty rows, a title above the header.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/support/files.hpp"

namespace sonoflow {

struct TableRow {
  int line = 0;
  std::vector<std::string> cells;  // without outer spaces
};

/// The names that one column goes by, best first; in lower case, with "_" for spaces and hyphens.
using ColumnNames = std::vector<std::string>;

inline const ColumnNames file_column{"file",      "filename", "file_name",  "path",  "filepath",
                                     "file_path", "audio",    "audio_path", "fname", "slice_file_name"};

/// A heading as ColumnNames has it.
std::string column_key(const std::string& heading);
/// For "1", 0, and so on.
std::optional<std::size_t> column_number(const std::string& name);

/// How to know the first row of a table that has no header.
struct FirstRow {
  std::size_t column = 0;
  std::function<bool(const std::string& cell)> accepts{};
};

class RowParser;

class Table {
 public:
  /// The header is the first row that has all `required` columns; that also settles the separator.
  /// If there is none but there is a `first_row`, the columns are named by their numbers.
  Table(const fs::path& path, const std::vector<ColumnNames>& required, const FirstRow& first_row = {},
        bool may_be_empty = false);

  bool has_header() const { return header_.line > 0; }
  std::size_t width() const { return header_.cells.size(); }
  std::optional<std::size_t> find(const ColumnNames& names) const;
  /// A column that must be there, by its name or number.
  std::size_t require(const std::string& name) const;
  const std::string& heading(std::size_t column) const { return header_.cells[column]; }
  /// Each as wide as the header; without empty ones.
  const std::vector<TableRow>& rows() const { return rows_; }

  /// A cell that must not be empty.
  const std::string& cell(const TableRow& row, std::size_t column) const;
  /// "table.csv:12"
  std::string origin(const TableRow& row) const;

 private:
  std::optional<RowParser> find_first_row(std::string_view text, const FirstRow& first_row);
  void read_rows(RowParser& parser);

  fs::path path_;
  TableRow header_;
  std::vector<TableRow> rows_;
};

inline constexpr std::uintmax_t max_table_bytes = std::uintmax_t{1} << 30;

/// A path in a list, which starts from `base`. Backslashes are separators, unless that names no file.
std::string listed_path(const fs::path& base, std::string written);

}  // namespace sonoflow
