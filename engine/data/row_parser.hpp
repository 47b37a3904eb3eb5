// Cuts text into the rows and cells of a table.
#pragma once

#include "engine/data/table.hpp"

namespace sonoflow {

/// RFC 4180, with any of CR, LF and CRLF as the end of a line. Raven and Audacity quote nothing, so between tabs
/// a quote is an ordinary character unless a pair of them encloses a whole cell.
class RowParser {
 public:
  RowParser(std::string_view text, char separator) : text_(text), separator_(separator) {}

  /// The next row that is not empty, without its last cells if they are.
  std::optional<TableRow> next();

  char separator() const { return separator_; }
  /// Whether the text ended inside quotes.
  bool unclosed() const { return unclosed_; }
  /// Of the last row: the separators inside quotes that span lines, other than those that a space follows.
  std::size_t swallowed_separators() const { return swallowed_; }

 private:
  bool take(char c);
  bool ends_cell(std::size_t position) const;
  bool quotes_enclose_cell() const;
  std::string quoted_text();
  std::string cell();

  std::string_view text_;
  char separator_;
  std::size_t at_ = 0, swallowed_ = 0;
  int line_ = 1;
  bool unclosed_ = false;
};

/// The rows of JSON Lines, after a header of their keys. A list or object stays JSON. With `skip_faults`, lines
/// that are no objects are left out rather than refused.
std::vector<TableRow> rows_of_json_lines(std::string_view text, const fs::path& path, bool skip_faults);

}  // namespace sonoflow
