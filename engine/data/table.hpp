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

/// How to find where a table starts, which also settles its separator.
struct TableClues {
  /// The number of headings that are known; 0 for a row that is no header. The highest wins.
  std::function<int(const TableRow&)> header_score;
  /// Asked only if there is no such header. A row of the same width just above is a header of unknown words.
  std::function<bool(const TableRow&)> is_first_row;
};

class RowParser;

class Table {
 public:
  /// The header is the first row that has all `required` columns.
  /// If there is none but there is a `first_row`, the columns are named by their numbers.
  Table(const fs::path& path, const std::vector<ColumnNames>& required, const FirstRow& first_row = {});

  /// Nothing if the clues fit no row near the top. A .jsonl file has an object on each line, whose keys are the
  /// header.
  static std::optional<Table> read(const fs::path& path, const TableClues& clues);
  /// The same for only the first rows, and without complaint about them or their encoding.
  static std::optional<Table> sample(const fs::path& path, const TableClues& clues);

  const fs::path& path() const { return path_; }
  bool has_header() const { return header_.line > 0; }
  /// Such as a title; empty ones do not count.
  int rows_above() const { return rows_above_; }
  std::size_t width() const { return header_.cells.size(); }
  std::optional<std::size_t> find(const ColumnNames& names) const;
  /// By its heading or number, as a user gives it.
  std::optional<std::size_t> find_named(const std::string& name) const;
  const std::string& heading(std::size_t column) const { return header_.cells[column]; }
  const std::vector<std::string>& headings() const { return header_.cells; }
  /// Each as wide as the header; without empty ones.
  const std::vector<TableRow>& rows() const { return rows_; }

  /// A cell that must not be empty.
  const std::string& cell(const TableRow& row, std::size_t column) const;
  /// "table.csv:12"
  std::string origin(const TableRow& row) const;

 private:
  Table(fs::path path, bool is_sample) : path_(std::move(path)), is_sample_(is_sample) {}

  bool parse(std::string_view text, const TableClues& clues);
  std::optional<RowParser> find_header(std::string_view text, const TableClues& clues);
  std::optional<RowParser> find_first_row(std::string_view text, const TableClues& clues);
  void read_rows(RowParser& parser);
  void check_row(const TableRow& row, const RowParser& parser) const;
  void widen_to(std::size_t columns);

  fs::path path_;
  bool is_sample_ = false;
  int rows_above_ = 0;
  TableRow header_;
  std::vector<TableRow> rows_;
};

inline constexpr std::uintmax_t max_table_bytes = std::uintmax_t{1} << 30;

/// The first 64 kB of a file, without a byte order mark, in whatever encoding it has.
std::string head_of(const fs::path& path);

/// A path in a list, which starts from `base`. Backslashes are separators, unless that names no file.
std::string listed_path(const fs::path& base, std::string written);

}  // namespace sonoflow
