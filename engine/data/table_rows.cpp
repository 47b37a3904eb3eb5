#include "engine/data/table_rows.hpp"

#include <set>

namespace sonoflow {
namespace {

TimeUnit unit_of(const Columns& columns, std::size_t column, const DataRequest& options) {
  if (const std::optional<TimeUnit> given = time_unit_named(options.time_unit)) return *given;
  return columns.headings[column].unit.value_or(TimeUnit::seconds);
}

void refuse_unknown_unit(const Table& table, const Heading& heading, std::size_t column, const TableRow& row) {
  const std::string& cell = row.cells[column];
  const bool is_clock_time = heading.is_clock && cell.find(':') != std::string::npos;
  if (heading.unknown_unit.empty() || is_clock_time || parse_number(cell) == 0.0) return;
  throw Error(fmt::format(
      "{}: \"{}\" in the column {} cannot be read in the unit \"{}\". Write the times as seconds or as mm:ss, under "
      "a heading that says so, or give their unit with --time-unit",
      table.origin(row), cell, table.heading(column), heading.unknown_unit));
}

std::optional<Span> read_span(const Table& table, const Columns& columns, const TableRow& row,
                              const DataRequest& options) {
  constexpr double latest = 1e12, earliest = -1;  // a selection may start a little before its file
  if (!columns.start) return std::nullopt;
  const std::size_t start = *columns.start, last = columns.end ? *columns.end : columns.duration.value_or(start);
  const auto is_absent = [&](std::size_t column) { return is_missing(row.cells[column]) || row.cells[column] == "-"; };
  if (is_absent(start) && (is_absent(last) || !columns.end)) return std::nullopt;
  const std::string origin = table.origin(row);
  const bool in_samples = unit_of(columns, start, options) == TimeUnit::samples;
  const auto time_in = [&](std::size_t column) {
    if (options.time_unit.empty()) refuse_unknown_unit(table, columns.headings[column], column, row);
    const TimeUnit unit = unit_of(columns, column, options);
    if ((unit == TimeUnit::samples) != in_samples)
      throw Error(fmt::format("{}: mixes samples and seconds; choose with --start-column and --end-column", origin));
    const std::optional<double> time = parse_time(row.cells[column], unit);
    if (!time || *time < earliest || *time > latest) {
      throw Error(fmt::format(
          "{}: \"{}\" in the column {} is not a time in its file; if that column is not for such times, pass "
          "--ignore-times",
          origin, row.cells[column], table.heading(column)));
    }
    return *time;
  };
  Span span{.start = time_in(start), .end = time_in(last), .origin = origin, .in_samples = in_samples};
  if (!columns.end) span.end += span.start;
  if (span.end < span.start)
    throw Error(fmt::format("{}: ends at {} s, before its start at {} s", origin, span.end, span.start));
  if (columns.file_offset) {
    const double length = span.end - span.start;
    span.start = time_in(*columns.file_offset);
    span.end = span.start + length;
  }
  if (columns.end_file && columns.file) {
    const auto name_in = [&](std::size_t column) {
      return row.cells[column].substr(row.cells[column].find_last_of("/\\") + 1);
    };
    span.runs_on = name_in(*columns.end_file) != name_in(*columns.file);
  }
  return span;
}

/// Nothing for NA and its like.
std::optional<bool> read_flag(const Table& table, std::size_t column, const TableRow& row) {
  const std::optional<bool> flag = parse_flag(row.cells[column]);
  if (flag.has_value() || is_missing(row.cells[column])) return flag;
  throw Error(fmt::format("{}: \"{}\" in the column {} is not 0, 1 or NA; correct it, or pass --ignore-column {}",
                          table.origin(row), row.cells[column], table.heading(column),
                          shell_line({table.heading(column)})));
}

void read_class_columns(const Table& table, const Columns& columns, const TableRow& row, Annotation& annotation) {
  for (const std::size_t column : columns.one_hot) {
    const std::optional<bool> flag = read_flag(table, column, row);
    if (flag == true) annotation.labels.push_back(table.heading(column));
    if (!flag.has_value()) annotation.example.is_unknown = true;
  }
  if (annotation.example.is_unknown) annotation.labels.clear();
}

void read_labels(const Table& table, const Columns& columns, const TableRow& row, Annotation& annotation) {
  if (!columns.one_hot.empty()) return read_class_columns(table, columns, row, annotation);
  const std::optional<bool> is_present = columns.presence ? read_flag(table, *columns.presence, row) : true;
  if (is_present != true) {
    annotation.example.is_unknown = !is_present.has_value();
    return;
  }
  const std::string cell = columns.label ? row.cells[*columns.label] : "";
  if (is_missing(cell)) {
    // In a table of events, a row with neither times nor a label says that its file has none.
    const bool is_of_whole_file = cell.empty() && !annotation.example.span;
    annotation.example.is_unknown = !is_of_whole_file;
    annotation.is_blank = is_of_whole_file && !columns.has_times();
    return;
  }
  if (const auto names = bracketed_names(cell)) {
    annotation.labels = *names;
  } else if (!columns.score || cell != "nocall") {  // BirdNET's word for a recording with nothing in it
    annotation.label_cell = unguarded(cell);
  }
  if (!columns.secondary_labels || is_missing(row.cells[*columns.secondary_labels])) return;
  const std::string& more = row.cells[*columns.secondary_labels];
  std::ranges::copy(bracketed_names(more).value_or(separated_names(more)), std::back_inserter(annotation.labels));
}

Part read_part(const Table& table, std::size_t column, const TableRow& row) {
  const Part marked = part_of_flag_heading(table.heading(column));
  if (const std::optional<bool> flag = parse_flag(row.cells[column]); flag.has_value() && marked != Part::none) {
    const Part unmarked = marked == Part::training ? Part::test : Part::training;
    return *flag ? marked : unmarked;
  }
  const Part part = part_of_name(table.cell(row, column));
  if (part != Part::none) return part;
  throw Error(fmt::format(
      "{}: \"{}\" is not train, validation or test; name the column {} with --fold-column or --ignore-column",
      table.origin(row), row.cells[column], table.heading(column)));
}

}  // namespace

Annotation read_row(const Table& table, const Columns& columns, const TableRow& row, const DataRequest& options) {
  Annotation annotation;
  annotation.origin = table.origin(row);
  annotation.example.span = read_span(table, columns, row, options);
  const bool is_of_other_channel = columns.channel && !options.channel.empty() &&
                                   plain_name(row.cells[*columns.channel]) != plain_name(options.channel);
  if (is_of_other_channel) {
    annotation.example.is_unknown = true;
  } else {
    read_labels(table, columns, row, annotation);
  }
  const auto name_in = [&](Column column) {
    return column && !is_missing(row.cells[*column]) ? plain_name(row.cells[*column]) : "";
  };
  annotation.fold = name_in(columns.fold);
  annotation.example.group = name_in(columns.group);
  if (columns.part) annotation.part = read_part(table, *columns.part, row);
  return annotation;
}

void refuse_channels(const Table& table, const Columns& columns, const DataRequest& options) {
  if (!columns.channel || !options.channel.empty()) return;
  std::set<std::string> channels;
  for (const TableRow& row : table.rows()) {
    if (!is_missing(row.cells[*columns.channel])) channels.insert(plain_name(row.cells[*columns.channel]));
  }
  const bool is_only_the_first = channels.size() == 1 && (channels.contains("0") || channels.contains("1"));
  if (channels.empty() || is_only_the_first) return;
  const std::string& heading = table.heading(*columns.channel);
  throw Error(fmt::format(
      "{}: its rows are of the channel(s) {}, but a label counts for all channels that the graph reads. Pass "
      "--ignore-column {} to use every row, or --channel N for those of one channel, which the reader's pick can "
      "then select",
      table.path().string(), fmt::join(channels, ", "), shell_line({heading})));
}

}  // namespace sonoflow
