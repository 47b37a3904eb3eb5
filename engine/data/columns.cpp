#include "engine/data/columns.hpp"

#include <set>

#include "engine/data/column_contents.hpp"

namespace sonoflow {
namespace {

bool is_number(const std::string& cell) { return parse_number(cell).has_value(); }
bool is_time(const std::string& cell) { return parse_time(cell).has_value(); }
bool is_part(const std::string& cell) { return part_of_word(cell) != Part::none; }

/// A decimal comma between tabs is no separator.
bool has_tab(const TableRow& row) {
  return std::ranges::any_of(row.cells, [](const std::string& cell) { return cell.find('\t') != std::string::npos; });
}

class ColumnChooser {
 public:
  ColumnChooser(const Table& table, const TableContext& context)
      : table_(table), context_(context), options_(context.options), is_taken_(table.width()) {
    for (const std::string& heading : table.headings()) chosen_.headings.push_back(read_heading(heading));
  }

  Columns choose() {
    take_named_columns();
    if (!has_any(Meaning::start)) read_positions();
    choose_file();
    choose_divisions();
    choose_group();
    choose_times();
    chosen_.channel = take(best(Meaning::channel));
    if (!options_.channel.empty() && !chosen_.channel && !may_lack_columns())
      throw UsageError(fmt::format("--channel: {} has no column of channels", table_.path().string()));
    chosen_.score = best(Meaning::score);
    choose_labels();
    choose_presence();
    chosen_.unused = free_columns();
    refuse_unused();
    describe();
    return chosen_;
  }

 private:
  Meaning& meaning(std::size_t column) { return chosen_.headings[column].meaning; }
  bool has_any(Meaning wanted) const { return std::ranges::count(chosen_.headings, wanted, &Heading::meaning) > 0; }
  std::string quoted(std::size_t column) const { return '"' + table_.heading(column) + '"'; }

  /// Whether the column has values, and all of them fit.
  bool holds_only(std::size_t column, bool (*fits)(const std::string&)) const {
    return holds_values(column) && std::ranges::all_of(table_.rows(), [&](const TableRow& row) {
             return is_missing(row.cells[column]) || fits(row.cells[column]);
           });
  }

  bool holds_values(std::size_t column) const {
    return std::ranges::any_of(table_.rows(), [&](const TableRow& row) {
      return !is_missing(row.cells[column]) && row.cells[column] != "[]";
    });
  }

  Column take(Column column) {
    if (column) is_taken_[*column] = true;
    return column;
  }

  std::vector<std::size_t> free_columns() const {
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < table_.width(); ++column) {
      if (!is_taken_[column]) columns.push_back(column);
    }
    return columns;
  }

  /// The best first.
  std::vector<std::size_t> free_columns(Meaning wanted) const {
    std::vector<std::size_t> columns = free_columns();
    std::erase_if(columns, [&](std::size_t column) { return chosen_.headings[column].meaning != wanted; });
    std::ranges::stable_sort(columns, {}, [&](std::size_t column) { return chosen_.headings[column].rank; });
    return columns;
  }

  /// One that has values, if there is such a one.
  Column best(Meaning wanted) const {
    const std::vector<std::size_t> columns = free_columns(wanted);
    if (columns.empty()) return std::nullopt;
    const auto filled = std::ranges::find_if(columns, [&](std::size_t column) { return holds_values(column); });
    const std::size_t column = filled == columns.end() ? columns[0] : *filled;
    table_.find({column_key(table_.heading(column))});  // refuses two of one name
    return column;
  }

  Column best_with_values(Meaning wanted) const {
    const Column column = best(wanted);
    return column && holds_values(*column) ? column : std::nullopt;
  }

  /// An Audacity track among Raven tables has no headings to name.
  bool may_lack_columns() const {
    return options_.purpose == Purpose::test_set || table_.rows().empty() ||
           (context_.has_recording && !table_.has_header());
  }

  Column take_named(const std::string& name) {
    if (name.empty()) return std::nullopt;
    const Column column = table_.find_named(name);
    if (!column && !may_lack_columns())
      throw Error(fmt::format("{}: has no column {}; it has {}", table_.path().string(), name,
                              fmt::join(table_.headings(), ", ")));
    return take(column);
  }

  void take_named_columns() {
    for (const std::string& name : options_.ignored_columns) {
      if (const Column column = take(table_.find_named(name))) ignored_.push_back(*column);
    }
    chosen_.file = take_named(options_.file_column);
    chosen_.label = take_named(options_.label_column);
    chosen_.fold = take_named(options_.fold_column);
    chosen_.part = take_named(options_.split_column);
    chosen_.group = take_named(options_.group_column);
    chosen_.start = take_named(options_.start_column);
    chosen_.end = take_named(options_.end_column);
    chosen_.duration = take_named(options_.duration_column);
  }

  /// The meanings in an Audacity track, and in a list of files and events with no header.
  void read_positions() {
    const Column file = chosen_.file ? chosen_.file : column_of_audio(table_, context_.reader);
    if (chosen_.start || (file && table_.has_header()) || table_.rows().empty()) return;
    if (!file && context_.has_recording && !has_any(Meaning::file)) {
      const std::vector<Meaning> track{Meaning::start, Meaning::end, Meaning::label, Meaning::score};
      for (std::size_t column = 0; column < std::min(track.size(), table_.width()); ++column) {
        if (meaning(column) == Meaning::none) meaning(column) = track[column];
      }
      if (table_.width() > 3 && !holds_only(3, is_number)) meaning(3) = Meaning::label;
    }
    if (!file) return;
    const std::size_t last = table_.width() - 1;
    for (std::size_t column = *file + 1; column < last; ++column) {
      if (is_taken_[column] || is_taken_[column + 1] || !holds_only(column, is_time) ||
          !holds_only(column + 1, is_time))
        continue;
      const std::size_t label = column + 1 < last ? column + 2 : column - 1;
      const bool is_certain = context_.is_dcase || (table_.width() == 4 && !holds_only(label, is_number));
      meaning(column) = is_certain ? Meaning::start : Meaning::other_time;
      meaning(column + 1) = is_certain ? Meaning::end : Meaning::other_time;
      if (is_certain && label != *file) meaning(label) = Meaning::label;
      return;
    }
    if (context_.is_dcase && last >= 1) meaning(1) = Meaning::label;
    if (context_.is_dcase && last >= 2) meaning(2) = Meaning::group;
  }

  void choose_file() {
    if (!chosen_.file) chosen_.file = best_with_values(Meaning::file);
    if (!chosen_.file) chosen_.file = column_of_audio(table_, context_.reader);
    const bool is_of_one_recording = context_.has_recording && (chosen_.start || has_any(Meaning::start));
    if (!chosen_.file && !is_of_one_recording) chosen_.file = best(Meaning::id);
    if (!chosen_.file && !table_.has_header() && !has_any(Meaning::start)) chosen_.file = 0;
    take(chosen_.file);
  }

  bool marks_part(std::size_t column) const {
    return part_of_flag_heading(table_.heading(column)) != Part::none && is_column_of_flags(table_, column);
  }

  /// "fold" may hold train and test, and "split" may hold numbers. "set" may be about something else.
  void choose_divisions() {
    for (const std::size_t column : free_columns(Meaning::none)) {
      if (marks_part(column)) meaning(column) = Meaning::other_division;
      if (table_.width() > 2 && is_column_of_parts(table_, column)) meaning(column) = Meaning::part;
    }
    if (!chosen_.fold) chosen_.fold = take(best_with_values(Meaning::fold));
    if (chosen_.fold && !chosen_.part && holds_only(*chosen_.fold, is_part)) std::swap(chosen_.fold, chosen_.part);
    for (const std::size_t column : free_columns(Meaning::part)) {
      const bool names_parts =
          std::ranges::any_of(table_.rows(), [&](const TableRow& row) { return is_part(row.cells[column]); });
      if (!names_parts && column_key(table_.heading(column)) != "split") {
        meaning(column) = Meaning::none;
      } else if (!chosen_.fold && holds_only(column, is_number)) {
        chosen_.fold = take(column);
      } else if (!chosen_.part && holds_values(column)) {
        chosen_.part = take(column);
      }
    }
  }

  /// "recording" is a group only if it is not the column of files.
  void choose_group() {
    if (chosen_.group) return;
    for (const std::string& name : words_of("group src_file identifier fsid recording location")) {
      const Column column = table_.find({name});
      if (!column || is_taken_[*column] || !holds_values(*column)) continue;
      chosen_.group = take(column);
      return;
    }
  }

  /// UrbanSound8K's times are those of its slices in other recordings.
  bool ignores_times() const {
    return options_.ignore_times || (options_.start_column.empty() && table_.find({"slice_file_name", "salience"}));
  }

  void choose_times() {
    if (ignores_times()) {
      for (const Meaning kind : {Meaning::start, Meaning::end, Meaning::duration, Meaning::other_time})
        std::ranges::copy(free_columns(kind), std::back_inserter(ignored_));
      std::ranges::for_each(ignored_, [&](std::size_t column) { take(column); });
      return;
    }
    const bool is_start_named = chosen_.start.has_value();
    if (!chosen_.start) chosen_.start = take(best_with_values(Meaning::start));
    if (!chosen_.end && !chosen_.duration) chosen_.end = take(best_with_values(Meaning::end));
    if (!is_start_named) chosen_.file_offset = take(best_with_values(Meaning::file_offset));
    if (!chosen_.start && chosen_.end && words_in(table_.heading(*chosen_.end)).at(0) == "offset" &&
        best(Meaning::duration)) {
      std::swap(chosen_.start, chosen_.end);  // an offset into the file, as NeMo and Kaleidoscope have it
    }
    if (!chosen_.start) chosen_.start = chosen_.file_offset;
    if (chosen_.start && !chosen_.end && !chosen_.duration) chosen_.duration = take(best(Meaning::duration));
    chosen_.end_file = best(Meaning::end_file);
    refuse_lone_time();
    if (chosen_.start && !is_start_named) refuse_second_start(*chosen_.start);
  }

  void refuse_lone_time() {
    if (chosen_.start && (chosen_.end || chosen_.duration)) return;
    const Column lone = chosen_.start ? chosen_.start : chosen_.end;
    if (!lone) return;
    if (holds_only(*lone, is_time) || !options_.start_column.empty() || !options_.end_column.empty())
      refuse_time(*lone);
    is_taken_[*lone] = false;  // such as a date
    chosen_.start = chosen_.end = std::nullopt;
  }

  void refuse_second_start(std::size_t start) const {
    for (const std::size_t other : free_columns(Meaning::start)) {
      const auto differs = [&](const TableRow& row) { return row.cells[other] != row.cells[start]; };
      if (chosen_.headings[other].rank == chosen_.headings[start].rank && holds_only(other, is_number) &&
          std::ranges::any_of(table_.rows(), differs)) {
        throw Error(fmt::format("{}: both {} and {} look like starts; choose with --start-column and --end-column",
                                table_.path().string(), quoted(start), quoted(other)));
      }
    }
  }

  [[noreturn]] void refuse_time(std::size_t column) const {
    throw Error(fmt::format(
        "{}: the column {} looks like times, but no start and end are known. Name them with --start-column and "
        "--end-column or --duration-column, or pass --ignore-times if each label is for its whole file",
        table_.path().string(), quoted(column)));
  }

  void choose_labels() {
    if (chosen_.label) return;
    chosen_.label = take(best(Meaning::label));
    if (chosen_.label) {
      chosen_.secondary_labels = take(best_with_values(Meaning::secondary_labels));
      chosen_.other_labels = free_columns(Meaning::label);
      std::erase_if(chosen_.other_labels, [&](std::size_t column) { return !holds_values(column); });
      return;
    }
    std::vector<std::size_t> rest = free_columns(Meaning::none);
    if (!chosen_.file) std::ranges::copy(free_columns(Meaning::id), std::back_inserter(rest));  // "name", in a track
    const bool is_the_only_choice = rest.size() == 1 && (chosen_.file ? table_.width() == 2 : table_.width() == 3);
    if (is_the_only_choice && (context_.is_named || !table_.has_header() || !chosen_.file)) {
      chosen_.label = take(rest[0]);
    } else if (table_.has_header()) {
      choose_one_hot();
    }
  }

  /// A class may have any name, such as "train".
  void choose_one_hot() {
    for (const std::size_t column : free_columns()) {
      const bool may_be_class = meaning(column) == Meaning::none || column_key(table_.heading(column)) == "train";
      if (may_be_class && !table_.heading(column).empty() && is_column_of_flags(table_, column))
        chosen_.one_hot.push_back(column);
    }
    if (chosen_.one_hot.size() < 2) chosen_.one_hot.clear();
    for (const std::size_t column : chosen_.one_hot) take(column);
  }

  void choose_presence() {
    static const ColumnNames names = words_of("present presence is_present detected is_detected observed heard");
    const Column column = chosen_.label ? table_.find(names) : std::nullopt;
    if (column && !is_taken_[*column] && is_column_of_flags(table_, *column)) chosen_.presence = take(column);
  }

  void refuse_unused() {
    for (const std::size_t column : free_columns()) {
      const Meaning kind = meaning(column);
      if (kind == Meaning::other_time && !chosen_.start && holds_only(column, is_number)) refuse_time(column);
      const bool is_division = kind == Meaning::other_division || kind == Meaning::part;
      const bool is_settled = chosen_.part || (chosen_.fold && !marks_part(column));
      if (is_division && !is_settled && holds_values(column)) {
        throw Error(fmt::format(
            "{}: the column {} looks like a division of the data; name it with --fold-column, --split-column or "
            "--ignore-column",
            table_.path().string(), quoted(column)));
      }
    }
    if (!chosen_.has_labels()) return;
    if (!chosen_.start && !ignores_times()) refuse_unread_times(table_, chosen_);
    if (chosen_.label && !chosen_.presence) refuse_unread_absences(table_, chosen_);
  }

  void describe() {
    std::vector<std::string> parts;
    const auto add = [&](const char* role, Column column) {
      if (column) parts.push_back(fmt::format("{} {}", role, quoted(*column)));
    };
    add("file", chosen_.file);
    add("label", chosen_.label);
    add("presence", chosen_.presence);
    add("more labels", chosen_.secondary_labels);
    if (!chosen_.one_hot.empty()) parts.push_back(fmt::format("{} columns of classes", chosen_.one_hot.size()));
    add("start", chosen_.start);
    add("end", chosen_.end);
    add("duration", chosen_.duration);
    add("start in its file", chosen_.file_offset);
    add("channel", chosen_.channel);
    add("fold", chosen_.fold);
    add("split", chosen_.part);
    add("group", chosen_.group);
    chosen_.description = fmt::to_string(fmt::join(parts, ", "));
    std::vector<std::string> unused;
    for (std::size_t column = 0; column < table_.width(); ++column) {
      if (!is_taken_[column] || contains(ignored_, column)) unused.push_back(quoted(column));
    }
    if (!unused.empty()) chosen_.description += fmt::format("; not used: {}", fmt::join(unused, ", "));
  }

  const Table& table_;
  const TableContext& context_;
  const DataRequest& options_;
  Columns chosen_;
  std::vector<bool> is_taken_;
  std::vector<std::size_t> ignored_;
};

}  // namespace

TableClues label_table_clues(const DataRequest& options, const Reader& reader) {
  std::set<std::string> named;
  for (const std::string* name : {&options.file_column, &options.label_column, &options.start_column}) {
    if (!name->empty() && !column_number(*name)) named.insert(column_key(*name));
  }
  const auto names_audio = [&reader](const TableRow& row) {
    return std::ranges::any_of(row.cells, [&](const std::string& cell) { return reader.knows_extension(cell); });
  };
  const auto header_score = [named, names_audio](const TableRow& row) {
    std::set<Meaning> meanings;
    int named_count = 0;
    for (const std::string& cell : row.cells) {
      if (!named.empty() && named.contains(column_key(cell))) {
        ++named_count;
      } else {
        meanings.insert(read_heading(cell).meaning);
      }
    }
    meanings.erase(Meaning::none);
    const int score = named_count + static_cast<int>(meanings.size());
    const bool is_header = score >= 2 || named_count > 0 || meanings.contains(Meaning::file);
    return is_header && !names_audio(row) ? score : 0;
  };
  // One time is enough, so that a first row with a typing error is refused rather than taken for a title.
  const auto is_first_row = [names_audio](const TableRow& row) {
    if (has_tab(row)) return false;
    if (names_audio(row)) return true;
    return row.cells.size() >= 2 && (is_time(row.cells[0]) || (row.cells.size() >= 3 && is_time(row.cells[1])));
  };
  return {header_score, is_first_row};
}

Column column_of_audio(const Table& table, const Reader& reader) {
  for (std::size_t column = 0; column < table.width() && !table.rows().empty(); ++column) {
    if (reader.knows_extension(table.rows()[0].cells[column])) return column;
  }
  return std::nullopt;
}

Columns choose_columns(const Table& table, const TableContext& context) {
  return ColumnChooser(table, context).choose();
}

}  // namespace sonoflow
