#include "engine/data/survey.hpp"

#include <boost/regex.hpp>

#include "engine/data/listing.hpp"
#include "engine/storage/own_results.hpp"

namespace sonoflow {
namespace {

enum class Content : std::uint8_t { table, empty, text, predictions, unreadable };

bool has_extension(const fs::path& path, const char* extensions) {
  return contains(words_of(extensions), lower_case(path.extension().string()));
}

bool is_documentation(const fs::path& path) {
  const std::vector<std::string> words = words_in(path.stem().string());
  const std::vector<std::string> known = words_of("readme license licence licenses attribution credits submission");
  return std::ranges::find_first_of(words, known) != words.end();
}

bool is_sheet_of_labels(const fs::path& path) {
  static const boost::regex telling_name(names_of_label_tables, boost::regex::icase);
  return has_extension(path, ".xlsx .xls .ods .parquet") && boost::regex_search(path.stem().string(), telling_name);
}

/// Tells tables of labels from other text by their first rows.
class Sniffer {
 public:
  Sniffer(const Reader& reader, const DataRequest& options, LabelTableReader& tables)
      : reader_(reader), options_(options), tables_(tables), clues_(label_table_clues(options, reader)) {}

  Content content_of(const fs::path& path) {
    const std::string head = head_of(path);
    if (trimmed(head).empty()) return Content::empty;
    if (head.find('\0') != std::string::npos) return Content::unreadable;  // such as UTF-16
    const std::optional<Table> table = Table::sample(path, clues_);
    if (table && best_column(*table, Meaning::prediction) && best_column(*table, Meaning::score))
      return Content::predictions;
    if (table && (names_audio(*table) || has_events(*table))) return Content::table;
    static const boost::regex two_times(R"(\s*\d+([.,]\d+)? +\d+([.,]\d+)? +[[:alpha:]])");
    const bool has_spaces_for_tabs = boost::regex_search(head, two_times, boost::match_continuous);
    return has_spaces_for_tabs && !tables_.recording_of(path).empty() ? Content::unreadable : Content::text;
  }

 private:
  static Column best_column(const Table& table, Meaning meaning) {
    for (std::size_t column = 0; column < table.width(); ++column) {
      if (read_heading(table.heading(column)).meaning == meaning) return column;
    }
    return std::nullopt;
  }

  static bool most_rows(const Table& table, const std::function<bool(const TableRow&)>& fits) {
    return 2 * std::ranges::count_if(table.rows(), fits) > std::ssize(table.rows());
  }

  bool names_audio(const Table& table) {
    if (!options_.file_column.empty() && !column_number(options_.file_column) && table.find_named(options_.file_column))
      return true;
    for (std::size_t column = 0; column < table.width(); ++column) {
      const Meaning meaning = read_heading(table.heading(column)).meaning;
      const auto is_audio = [&](const TableRow& row) { return reader_.knows_extension(row.cells[column]); };
      const auto is_found = [&](const TableRow& row) { return tables_.finds(table.path(), row.cells[column]); };
      if (most_rows(table, is_audio)) return true;
      if (meaning == Meaning::file &&
          (best_column(table, Meaning::label) || std::ranges::any_of(table.rows(), is_found)))
        return true;
      if ((meaning == Meaning::id || (column == 0 && !table.has_header() && table.width() == 2)) &&
          !has_events(table) && most_rows(table, is_found)) {
        return true;
      }
    }
    return false;
  }

  bool has_events(const Table& table) {
    if (!options_.start_column.empty() && table.find_named(options_.start_column)) return true;
    if (const Column start = best_column(table, Meaning::start)) {
      const auto is_timed = [&](const TableRow& row) { return parse_time(row.cells[*start]).has_value(); };
      return table.rows().empty() || std::ranges::any_of(table.rows(), is_timed);
    }
    const auto is_timed = [](const TableRow& row) { return parse_time(row.cells[0]) && parse_time(row.cells[1]); };
    if (table.width() < 2 || std::ranges::none_of(table.rows(), is_timed)) return false;
    // A log of measurements starts with numbers too.
    const auto has_word = [](const TableRow& row) { return !row.cells[2].empty() && !parse_number(row.cells[2]); };
    if (table.width() == 3 && std::ranges::any_of(table.rows(), has_word)) return true;
    const bool may_be_track = table.width() <= 4 && !has_extension(table.path(), ".csv");
    return may_be_track && !tables_.recording_of(table.path()).empty();
  }

  const Reader& reader_;
  const DataRequest& options_;
  LabelTableReader& tables_;
  TableClues clues_;
};

void sort_text(const std::string& path, Sniffer& sniffer, LabelTableReader& tables, Survey& survey,
               Findings& findings) {
  const Content content = sniffer.content_of(path);
  if (content == Content::table) return survey.tables.push_back(path);
  if (content == Content::predictions) return findings.counted.add("table(s) of predictions are passed over", path);
  const bool has_recording = !tables.recording_of(path).empty();
  if (content == Content::unreadable &&
      (has_recording || !has_extension(path, ".txt") || path.ends_with(".selections.txt"))) {
    throw Error(
        fmt::format("{}: looks like a table, but is not UTF-8 text with tabs, commas or semicolons; save it so. {}",
                    path, table_advice));
  }
  if (has_recording) return (content == Content::empty ? survey.empty_tables : survey.other_texts).push_back(path);
  Occurrences& occurrences = has_extension(path, ".txt") ? findings.counted : findings.doubts;
  occurrences.add("text file(s) or table(s) name no recording, and are passed over", path);
}

}  // namespace

Survey survey_folder(const fs::path& folder, const Reader& reader, const DataRequest& options, LabelTableReader& tables,
                     Findings& findings) {
  const Listing listing = list_files(folder);
  if (!listing.closed.empty())
    throw Error(fmt::format("{}: this folder cannot be read, so the data would be incomplete", listing.closed[0]));
  for (const std::string& path : listing.hidden) findings.counted.add("hidden file(s) are passed over", path);
  const boost::regex wanted(options.table_pattern, boost::regex::no_except);
  if (wanted.status() != 0)
    throw UsageError(fmt::format("--tables {} is not a regular expression", options.table_pattern));
  Survey survey;
  Sniffer sniffer(reader, options, tables);
  OwnResults own_results;
  for (const std::string& path : listing.files) {
    std::error_code error;
    const bool is_text =
        has_extension(path, ".txt .csv .tsv .tab .jsonl .ann .lab .lst") && fs::is_regular_file(path, error);
    const bool is_foreign = has_extension(path, ".textgrid .eaf .jams .rttm .svl");
    const bool is_sheet = has_extension(path, ".xlsx .xls .ods .parquet .json .xml");
    const bool may_hold_labels = (is_text || is_foreign || is_sheet) && !is_documentation(path);
    if (reader.knows_extension(path) || (!is_text && !may_hold_labels && reader.probe(path).error.empty())) {
      survey.audio.push_back(path);
    } else if (!may_hold_labels) {
      findings.counted.add(fmt::format("file(s) are not {}, and are passed over", reader.file_kind()), path);
    } else if (options.class_level > 0 || !boost::regex_search(path.substr(folder.string().size()), wanted)) {
      findings.counted.add("table(s) are passed over, as the options ask", path);
    } else if (is_foreign || is_sheet_of_labels(path)) {
      throw Error(
          fmt::format("{}: annotations in this format cannot be read; export them as CSV. {}", path, table_advice));
    } else if (is_sheet) {
      findings.doubts.add("file(s) may hold labels, but are in a format that is not read", path, "save labels as CSV");
    } else if (own_results.holds_unchanged(path)) {
      findings.counted.add("table(s) are sonoflow's own predictions, and are passed over", path);
    } else {
      sort_text(path, sniffer, tables, survey, findings);
    }
  }
  return survey;
}

}  // namespace sonoflow
