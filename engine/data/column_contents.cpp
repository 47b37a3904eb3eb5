#include "engine/data/column_contents.hpp"

#include <set>

namespace sonoflow {
namespace {

/// Whether two rows that agree in the `keys` differ in this column.
bool varies_within(const Table& table, const std::vector<Column>& keys, std::size_t column) {
  std::map<std::vector<std::string_view>, std::string_view> firsts;
  return std::ranges::any_of(table.rows(), [&](const TableRow& row) {
    std::vector<std::string_view> key;
    for (const Column& each : keys) {
      if (each) key.emplace_back(row.cells[*each]);
    }
    return firsts.try_emplace(key, row.cells[column]).first->second != row.cells[column];
  });
}

/// One for each row, or none if a cell is no time. A cell with no value gives NaN.
std::vector<double> times_in(const Table& table, std::size_t column) {
  std::vector<double> times;
  for (const TableRow& row : table.rows()) {
    const std::optional<double> time = parse_time(row.cells[column]);
    if (time ? *time < 0 : !is_missing(row.cells[column])) return {};
    times.push_back(time.value_or(NAN));
  }
  return times;
}

/// Whether most rows start before they end. A tenth may be the other way round, as typing errors.
bool starts_before_ends(const std::vector<double>& starts, const std::vector<double>& ends) {
  constexpr std::size_t rows_per_error = 10;
  std::size_t before = 0, after = 0;
  for (std::size_t row = 0; row < starts.size(); ++row) {
    if (starts[row] < ends[row]) ++before;
    if (starts[row] > ends[row]) ++after;
  }
  return before > 0 && after * rows_per_error <= before;
}

bool has_cell_that_says(const Table& table, std::size_t column, bool flag) {
  return std::ranges::any_of(table.rows(), [&](const TableRow& row) {
    return !row.cells[column].empty() && parse_flag(row.cells[column]) == flag;
  });
}

bool may_deny_labels(const Table& table, const Columns& columns, std::size_t column) {
  static const std::vector<std::string> verdicts = words_of("absent absence correct positive negative count abundance");
  if (!has_cell_that_says(table, column, false)) return false;
  const std::vector<std::string> words = words_in(table.heading(column));
  if (!words.empty() && contains(verdicts, words.back())) return true;
  return is_column_of_flags(table, column) && varies_within(table, {columns.file, columns.start}, column);
}

/// Without the nameless column of row numbers that pandas and R write.
std::vector<std::size_t> unexplained_columns(const Table& table, const Columns& columns) {
  std::vector<std::size_t> found = columns.unused;
  std::erase_if(found, [&](std::size_t column) {
    const Meaning meaning = columns.headings[column].meaning;
    return table.heading(column).empty() || (meaning != Meaning::none && meaning != Meaning::other_time);
  });
  return found;
}

}  // namespace

bool is_column_of_flags(const Table& table, std::size_t column) {
  Index flags = 0, others = 0;
  for (const TableRow& row : table.rows()) {
    const std::string& cell = row.cells[column];
    if (is_missing(cell)) continue;
    const bool is_mark = parse_flag(cell).has_value() || lower_case(cell) == "x";
    ++(is_mark ? flags : others);
  }
  return flags > others;
}

bool is_column_of_parts(const Table& table, std::size_t column) {
  std::set<Part> parts;
  for (const TableRow& row : table.rows()) {
    if (is_missing(row.cells[column])) continue;
    if (*parts.insert(part_of_word(row.cells[column])).first == Part::none) return false;
  }
  return parts.size() >= 2;
}

void refuse_unread_times(const Table& table, const Columns& columns) {
  std::map<std::size_t, std::vector<double>> earlier;  // the times of each column that may hold starts
  for (const std::size_t column : unexplained_columns(table, columns)) {
    if (names_other_axis(table.heading(column))) continue;
    std::vector<double> times = times_in(table, column);
    if (times.empty() || !varies_within(table, {columns.file}, column)) continue;
    for (const auto& [start, starts] : earlier) {
      if (!starts_before_ends(starts, times)) continue;
      throw Error(fmt::format(
          "{}: the columns \"{}\" and \"{}\" may be starts and ends, since a file's rows differ in them. Name them "
          "with --start-column and --end-column, or pass --ignore-column if they are something else",
          table.path().string(), table.heading(start), table.heading(column)));
    }
    earlier[column] = std::move(times);
  }
}

void refuse_unread_absences(const Table& table, const Columns& columns) {
  for (const std::size_t column : unexplained_columns(table, columns)) {
    if (!may_deny_labels(table, columns, column)) continue;
    throw Error(fmt::format(
        "{}: the column \"{}\" may say that some rows' labels are absent. If so, give it the heading \"present\", with "
        "1 and 0; if every row's label is there, pass --ignore-column {}",
        table.path().string(), table.heading(column), shell_line({table.heading(column)})));
  }
}

}  // namespace sonoflow
