// Tables as people save them: commas, semicolons or tabs, quotes, empty rows, a title above the header.
#pragma once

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

class Table {
 public:
  /// The header is the first row that has all `required` columns; that also settles the separator.
  Table(const fs::path& path, const std::vector<ColumnNames>& required);

  std::optional<std::size_t> find(const ColumnNames& names) const;
  const std::string& heading(std::size_t column) const { return header_.cells[column]; }
  /// Each as wide as the header; without empty ones.
  const std::vector<TableRow>& rows() const { return rows_; }

  /// A cell that must not be empty.
  const std::string& cell(const TableRow& row, std::size_t column) const;
  /// A cell that names a file, relative to the table.
  std::string path(const TableRow& row, std::size_t column) const;
  /// "table.csv:12"
  std::string origin(const TableRow& row) const;

 private:
  void read_rows(class RowParser& parser);

  fs::path path_;
  TableRow header_;
  std::vector<TableRow> rows_;
};

inline constexpr std::uintmax_t max_table_bytes = std::uintmax_t{1} << 30;

/// A path that was written in the file `list`. Backslashes are separators, unless that names no file.
std::string listed_path(const fs::path& list, std::string written);

}  // namespace sonoflow
