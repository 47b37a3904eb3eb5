#include "engine/data/label_table.hpp"

#include <boost/regex.hpp>

#include "engine/data/places.hpp"
#include "engine/data/table_rows.hpp"

namespace sonoflow {
namespace {

bool is_file(const std::string& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

[[noreturn]] void refuse_choice(const std::string& origin, const std::string& name, const AudioFinder::Paths& paths) {
  throw Error(fmt::format("{}: \"{}\" fits both {} and {}; give more of its path, or --audio-folder", origin, name,
                          paths[0], paths[1]));
}

/// Among these headings, the manual says which one wins.
bool is_ranked(const std::string& heading) {
  static const ColumnNames ranked = words_of("label category scene_label class class_name scene target labels tags");
  return contains(ranked, column_key(heading));
}

/// Raven counts Begin Time from the start of the first file of a sequence.
void refuse_sequence(const Table& table, const Columns& columns, const std::vector<Annotation>& rows) {
  if (!columns.has_times() || columns.file_offset || !columns.file) return;
  const bool is_raven = words_in(table.heading(*columns.file)) == words_of("begin file") ||
                        words_in(table.heading(*columns.file)) == words_of("begin path");
  const auto is_elsewhere = [&](const Annotation& row) { return row.example.path != rows[0].example.path; };
  if (is_raven && std::ranges::any_of(rows, is_elsewhere))
    throw Error(fmt::format("{}: covers several files, so it needs Raven's measurement File Offset (s)",
                            table.path().string()));
}

}  // namespace

std::vector<std::string> recording_names(const fs::path& table) {
  static const boost::regex ending(
      R"(([._ -]+(table([._ ]?\d+)?|selections?|labels?|annotations?|track|birdnet(\.results(\.\w+)?)?))+$)",
      boost::regex::icase);
  std::vector<std::string> names{table.stem().string()};
  const std::string bare = boost::regex_replace(names[0], ending, "");
  if (bare == names[0] || bare.empty()) return names;
  names.push_back(bare);
  // In a.NAME.selections.txt, Raven has the table's own name, with points for spaces.
  if (lower_case(names[0].substr(bare.size())) != ".selections") return names;
  while (fs::path(names.back()).has_extension()) names.push_back(fs::path(names.back()).stem().string());
  return names;
}

LabelTableReader::LabelTableReader(const fs::path& root, const Reader& reader, const DataRequest& options,
                                   Findings& findings)
    : reader_(&reader),
      options_(&options),
      findings_(&findings),
      finder_(root, reader),
      other_finder_(options.audio_folder, reader) {
  if (std::error_code error; !options.audio_folder.empty() && !fs::is_directory(options.audio_folder, error))
    throw UsageError(fmt::format("--audio-folder {} is not a folder", options.audio_folder));
}

/// A test set shares the option with the training data, so what lies with the test set comes first.
std::vector<AudioFinder*> LabelTableReader::finders() {
  if (options_->audio_folder.empty()) return {&finder_};
  if (options_->purpose == Purpose::test_set) return {&finder_, &other_finder_};
  return {&other_finder_};
}

std::string LabelTableReader::recording_of(const fs::path& table) {
  const fs::path folder = table.parent_path();
  for (AudioFinder* finder : finders()) {
    const bool is_own = finder == &finder_;
    for (const std::string& name : recording_names(table)) {
      if (const AudioFinder::Paths& near = finder->beside(folder, name); is_own && !near.empty()) return near[0];
      // Another site may have a recording of the same name.
      if (is_own && finder->holds_audio(folder)) continue;
      const AudioFinder::Paths found =
          finder_.best_fitting(finder->search(name), {fs::absolute(folder / ".").string()});
      if (found.size() > 1) refuse_choice(table.string(), name, found);
      if (!found.empty()) return found[0];
    }
  }
  const bool has_audacitys_name =
      contains(words_of("label labels labeltrack"), fmt::to_string(fmt::join(words_in(table.stem()), "")));
  return has_audacitys_name ? finder_.only_recording_in(folder).value_or("") : "";
}

AudioFinder::Paths LabelTableReader::matches(const fs::path& base, const std::string& written, bool& is_exact) {
  for (AudioFinder* finder : finders()) {
    const bool is_own = finder == &finder_;
    const fs::path path = listed_path(is_own ? base : fs::path(options_->audio_folder), written);
    is_exact = is_file(path);
    if (is_exact) return {path.string()};
    AudioFinder::Paths found = finder->beside(path.parent_path(), path.filename().string());
    if (!found.empty()) return found;
    found = finder->search(written);
    const std::string namesake = found.empty() ? "" : found[0];
    std::erase_if(found, [&](const std::string& each) { return finder->contradicts(written, each, base); });
    if (!found.empty()) return found;
    if (!namesake.empty() && !std::exchange(has_met_namesake_, true)) {
      findings_->note(
          fmt::format("{} is not taken for {}, as their folders differ; if they are one file, name its "
                      "folder with --audio-folder",
                      namesake, written));
    }
  }
  return {};
}

bool LabelTableReader::finds(const fs::path& table, const std::string& written) {
  bool is_exact = false;
  return !written.empty() && !matches(base_of_list(table), written, is_exact).empty();
}

/// A file that is nowhere keeps the path that it should have, to be listed as missing.
std::string LabelTableReader::locate(const Table& table, const TableRow& row, const std::string& written,
                                     const fs::path& base, const std::string& fold) {
  bool is_exact = false;
  AudioFinder::Paths found = matches(base, written, is_exact);
  if (found.empty())
    return listed_path(options_->audio_folder.empty() ? base : fs::path(options_->audio_folder), written);
  if (is_exact) return found[0];
  if (found.size() > 1) {
    std::vector<std::string> hints = row.cells;
    hints.insert(hints.end(), {fs::absolute(table.path()).string(), "fold" + fold});
    found = finder_.best_fitting(found, hints);
  }
  if (found.size() > 1) refuse_choice(table.origin(row), written, found);
  const auto [earlier, is_new] = searched_names_.try_emplace(found[0], written);
  if (is_new) findings_->counted.add("file(s) were found by their names", fmt::format("{} as {}", written, found[0]));
  const auto folder_in = [](const std::string& path) { return folded(path.substr(0, path.find_last_of("/\\") + 1)); };
  const std::string own = folder_in(written), other = folder_in(earlier->second);
  if (!own.ends_with(other) && !other.ends_with(own)) {
    throw Error(fmt::format("{}: both {} and {} would be {}; one of them is missing, or needs --audio-folder",
                            table.origin(row), written, earlier->second, found[0]));
  }
  return found[0];
}

/// Nothing for a file that is empty.
std::optional<Table> LabelTableReader::open(const fs::path& path) {
  TableClues clues = label_table_clues(*options_, *reader_);
  if (std::optional<Table> table = Table::read(path, clues)) return table;
  clues.is_first_row = [&](const TableRow& row) { return finds(path, row.cells[0]); };
  if (std::optional<Table> table = Table::read(path, clues)) return table;
  const std::string head = trimmed(head_of(path));
  if (head.empty() && !recording_of(path).empty()) return std::nullopt;
  throw Error(fmt::format(
      "{}: found no header with a file column ({}), and no row with a recording's name or with a start, an end and a "
      "label; its first line is \"{}\". --file-column and --label-column name other headings",
      path.string(), fmt::join(file_column, ", "),
      head.substr(0, std::min<std::size_t>(head.find_first_of("\r\n"), 200))));
}

/// Two columns say the same if each value of one always goes with the same value of the other.
void LabelTableReader::check_other_labels(const Table& table, const Columns& columns, std::size_t label) {
  for (const std::size_t other : columns.other_labels) {
    Pairing& pairing = pairings_[{table.heading(label), table.heading(other)}];
    for (const TableRow& row : table.rows()) {
      const std::string &own = row.cells[label], &others = row.cells[other];
      if (is_missing(own) && is_missing(others)) continue;
      if (!is_missing(own) && pairing.forward.try_emplace(own, others).first->second == others &&
          pairing.backward.try_emplace(others, own).first->second == own) {
        continue;
      }
      if (is_ranked(table.heading(label)) && is_ranked(table.heading(other))) {
        findings_->doubts.add("further column(s) of labels are not used", table.heading(other),
                              "--label-column chooses");
        break;
      }
      throw Error(
          fmt::format(R"({}: both "{}" and "{}" look like labels, and they differ; choose one with --label-column)",
                      table.origin(row), table.heading(label), table.heading(other)));
    }
  }
}

LabelTable LabelTableReader::read(const fs::path& path, bool is_named, const std::optional<PublishedSet>& published) {
  const std::optional<Table> table = open(path);
  const bool names_files = table && (column_of_audio(*table, *reader_) || table->find(file_column));
  const std::string recording = names_files && !table->rows().empty() ? "" : recording_of(path);
  LabelTable result;
  if (table) {
    const TableContext context{.options = *options_,
                               .reader = *reader_,
                               .is_named = is_named,
                               .is_dcase = published && published->is_dcase,
                               .has_recording = !recording.empty()};
    result = read_rows(*table, choose_columns(*table, context), recording, published);
  }
  if (result.rows.empty() && !recording.empty()) {
    result.rows.push_back({.example = {.path = finder_.spelling_of(recording)}, .origin = path.string()});
    result.has_labels = true;
  }
  return result;
}

LabelTable LabelTableReader::read_rows(const Table& table, const Columns& columns, const std::string& recording,
                                       const std::optional<PublishedSet>& published) {
  const std::string name = table.path().string();
  LabelTable result{.has_labels = columns.has_labels() || (!columns.file && !table.has_header()),
                    .has_groups = columns.group.has_value(),
                    .has_plural_heading = columns.label && columns.headings[*columns.label].is_plural,
                    .has_scores = columns.score.has_value(),
                    .names_files = columns.file.has_value(),
                    .has_header = table.has_header(),
                    .headings = table.headings()};
  for (const std::string& ignored : options_->ignored_columns) {
    if (table.find_named(ignored)) ignored_columns_.insert(ignored);
  }
  if (table.rows().empty()) return result;
  if (!columns.file && recording.empty()) {
    throw Error(fmt::format(
        "{}: has no column of files, and no recording is named {}; name its folder with --audio-folder, or the "
        "column with --file-column. Its columns are {}",
        name, recording_names(table.path()).back(), fmt::join(table.headings(), ", ")));
  }
  refuse_channels(table, columns, *options_);
  if (columns.label) check_other_labels(table, columns, *columns.label);
  findings_->note("columns: " + columns.description);
  if (table.rows_above() > 0) findings_->counted.add("table(s) have lines above them that are passed over", name);
  if (columns.file) {
    for (AudioFinder* finder : finders()) {
      for (const TableRow& row : table.rows()) finder->expect(row.cells[*columns.file]);
    }
  }
  std::map<std::string, fs::path> bases;  // by fold
  std::vector<PlacedRow> placed;
  for (const TableRow& row : table.rows()) {
    if (row.cells[0] == "\\") continue;  // Audacity's frequencies of the label above
    Annotation& annotation = result.rows.emplace_back(read_row(table, columns, row, *options_));
    std::string path = recording;
    if (columns.file) {
      const auto [base, is_new] = bases.try_emplace(annotation.fold);
      if (is_new) base->second = published ? published->audio_folder(annotation.fold) : base_of_list(table.path());
      path = locate(table, row, table.cell(row, *columns.file), base->second, annotation.fold);
    }
    annotation.example.path = finder_.spelling_of(path);
    placed.push_back({&row, annotation.example.path});
  }
  refuse_sequence(table, columns, result.rows);
  refuse_other_places(table, columns, placed);
  if (columns.presence) settle_absences(result.rows);
  return result;
}

void LabelTableReader::refuse_unknown_columns() const {
  if (options_->has_test_set || options_->purpose == Purpose::test_set) return;
  for (const std::string& name : options_->ignored_columns) {
    if (!ignored_columns_.contains(name))
      throw UsageError(fmt::format("--ignore-column {}: no table has that column", name));
  }
}

std::string why_unlabelled(const fs::path& path, const LabelTable& table) {
  if (table.rows.empty()) return fmt::format("{}: has no rows below its header", path.string());
  if (!table.has_header) {
    return fmt::format("{}: has {} column(s) and no header; add one, or give --label-column a column's number",
                       path.string(), table.headings.size());
  }
  return fmt::format("{}: found no column of labels among {}; name one with --label-column", path.string(),
                     fmt::join(table.headings, ", "));
}

}  // namespace sonoflow
