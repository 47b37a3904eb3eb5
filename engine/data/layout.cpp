#include "engine/data/layout.hpp"

#include <boost/regex.hpp>

#include "engine/data/folders.hpp"
#include "engine/data/inputs.hpp"
#include "engine/data/listing.hpp"
#include "engine/data/survey.hpp"
#include "engine/storage/own_results.hpp"

namespace sonoflow {
namespace {

using FoundTable = std::pair<std::string, LabelTable>;

bool name_has(const fs::path& path, const char* pattern) {
  return boost::regex_search(path.filename().string(), boost::regex(pattern, boost::regex::icase));
}

/// Where to search for recordings that are not where a table says. Those of a folder such as meta/ lie beside it.
fs::path search_root(const fs::path& folder, const Reader& reader) {
  const fs::path own = fs::absolute(folder / ".").lexically_normal().parent_path();
  const bool is_for_tables = name_has(
      own, R"((^|[._ -])(meta|metadata|ground.truth|annotations?|labels|tables|selections|evaluation_setup)$)");
  if (!is_for_tables) return folder;
  const auto is_audio = [&](const std::string& path) { return reader.knows_extension(path); };
  return std::ranges::any_of(list_files(folder).files, is_audio) ? folder : (folder / "..").lexically_normal();
}

void add_table(Annotations& data, const std::string& path, LabelTable table) {
  if (table.has_scores)
    data.findings.doubts.add("table(s) have scores, as a model's predictions do, and are taken as true", path);
  data.has_groups = data.has_groups || table.has_groups;
  data.has_plural_heading = data.has_plural_heading || table.has_plural_heading;
  std::ranges::move(table.rows, std::back_inserter(data.rows));
}

Annotations read_one_table(const fs::path& path, const std::optional<PublishedSet>& published, const Reader& reader,
                           const DataRequest& options) {
  if (options.purpose != Purpose::test_set && !options.has_test_set &&
      (options.class_level > 0 || !options.table_pattern.empty()))
    throw UsageError(
        fmt::format("--class-level and --tables are for a folder, but the data is the table {}", path.string()));
  if (OwnResults().holds_unchanged(path)) {
    throw Error(fmt::format(
        "{}: holds sonoflow's own predictions, and nobody has corrected them. If they are all right, name a copy "
        "of the file",
        path.string()));
  }
  Annotations data;
  data.findings.layout = published ? "a published set, with the table " + path.string() : "a table";
  data.files_read = {path.string()};
  LabelTableReader tables(published ? published->root : search_root(path.parent_path(), reader), reader, options,
                          data.findings);
  LabelTable table = tables.read(path, true, published);
  const bool lacks_labels = !table.has_labels && options.targets != TargetKind::none;
  if (lacks_labels || table.rows.empty()) throw Error(why_unlabelled(path, table));
  tables.refuse_unknown_columns();
  add_table(data, path.string(), std::move(table));
  return data;
}

/// Empty unless the row gives its whole file just one label, or one cell that may be a list.
std::string sole_label(const Annotation& row) {
  if (row.example.span) return "";
  if (row.labels.empty()) return row.label_cell;
  return row.labels.size() == 1 && row.label_cell.empty() ? row.labels[0] : "";
}

class FolderReader {
 public:
  FolderReader(const fs::path& folder, const Reader& reader, const DataRequest& options)
      : folder_(folder),
        options_(options),
        file_kind_(reader.file_kind()),
        tables_(search_root(folder, reader), reader, options, data_.findings),
        survey_(survey_folder(folder, reader, options, tables_, data_.findings)),
        classes_(classes_of_folders(folder, survey_.audio, options.class_level)) {
    // The tables' other spellings of these files then become the same as the survey's.
    for (const std::string& path : survey_.audio) tables_.spelling_of(path);
  }

  Annotations read() {
    read_tables();
    if (labelled_.empty() || only_repeats_folders()) {
      use_class_folders();
    } else {
      use_tables();
    }
    for (const auto& [path, table] : unlabelled_) use_divisions(path, table);
    tables_.refuse_unknown_columns();
    return std::move(data_);
  }

 private:
  bool is_chosen() const { return !options_.table_pattern.empty(); }
  bool has_class_folders() const { return classes_.count >= 2; }
  static bool is_metadata(const std::string& path) { return name_has(path, "meta"); }

  LabelTable read_table(const std::string& path) {
    data_.files_read.push_back(path);
    try {
      return tables_.read(path, false);
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      if (!has_class_folders() || is_chosen()) throw;
      throw Error(fmt::format("{}\n{}", error.what(), table_advice));
    }
  }

  void read_tables() {
    for (const std::string& path : survey_.tables) {
      LabelTable table = read_table(path);
      if (table.rows.empty()) {
        data_.findings.counted.add("table(s) have no rows", path);
      } else if (!table.has_labels && !table.names_files) {
        throw Error(why_unlabelled(path, table));
      } else {
        (table.has_labels ? labelled_ : unlabelled_).emplace_back(path, std::move(table));
      }
    }
    const auto is_of_one_recording = [](const FoundTable& found) { return !found.second.names_files; };
    if (std::ranges::none_of(labelled_, is_of_one_recording)) {
      for (const auto* paths : {&survey_.empty_tables, &survey_.other_texts}) {
        for (const std::string& path : *paths)
          data_.findings.counted.add("text file(s) beside recordings hold no labels", path);
      }
      return;
    }
    std::set<std::string> annotated;
    for (const auto& [path, table] : labelled_) annotated.insert(table.rows[0].example.path);
    for (const std::string& path : survey_.other_texts) {
      if (!annotated.contains(tables_.recording_of(path)))
        throw Error(fmt::format("{}: has a recording's name, but no row with a start, an end and a label. {}", path,
                                table_advice));
      data_.findings.doubts.add("text file(s) beside recordings are no tables, and are passed over", path);
    }
    for (const std::string& path : survey_.empty_tables) {
      if (!annotated.contains(tables_.recording_of(path))) labelled_.emplace_back(path, read_table(path));
    }
    std::ranges::sort(labelled_, {}, &FoundTable::first);
  }

  std::set<std::string> labelled_files() const {
    std::set<std::string> files;
    for (const auto& [path, table] : labelled_) {
      for (const Annotation& row : table.rows) files.insert(row.example.path);
    }
    return files;
  }

  /// The folder of each label, if the tables put the files into just the classes that the folders do.
  std::optional<std::map<std::string, std::string>> folders_of_labels() const {
    std::map<std::string, std::string> folders, labels;
    for (const auto& [path, table] : labelled_) {
      for (const Annotation& row : table.rows) {
        const auto folder = classes_.by_path.find(row.example.path);
        const std::string label = sole_label(row);
        if (folder == classes_.by_path.end() || label.empty()) return std::nullopt;
        if (folders.try_emplace(label, folder->second).first->second != folder->second) return std::nullopt;
        if (labels.try_emplace(folder->second, label).first->second != label) return std::nullopt;
      }
    }
    return folders;
  }

  /// As the list from `train --hold-out` does, if it was written into the data's folder.
  bool only_repeats_folders() {
    const auto folders = folders_of_labels();
    if (!folders || is_chosen() || labelled_files().size() >= classes_.by_path.size()) return false;
    const auto is_same = [](const auto& entry) { return folded(entry.first) == folded(entry.second); };
    const auto says_more = [](const FoundTable& found) {
      const Annotation& row = found.second.rows[0];
      return is_metadata(found.first) || found.second.has_groups || !row.fold.empty() || row.part != Part::none ||
             part_of_name(fs::path(found.first).stem()) != Part::none;
    };
    if (!std::ranges::all_of(*folders, is_same) || std::ranges::any_of(labelled_, says_more)) return false;
    for (const auto& [path, table] : labelled_) {
      data_.findings.counted.add("table(s) only repeat the classes of some files, and are passed over", path);
      std::erase(data_.files_read, path);
    }
    return true;
  }

  void use_class_folders() {
    for (const auto& [path, table] : unlabelled_) {
      const bool should_have_labels = !has_class_folders() || name_has(path, names_of_label_tables);
      if (should_have_labels && table.headings.size() > 1 && !divides(path, table))
        throw Error(fmt::format("{}\n{}", why_unlabelled(path, table), table_advice));
    }
    if (classes_.by_path.empty()) {
      throw Error(fmt::format(
          "{} has no folders of {} and no table of labels; make a folder for each class, or name a table and "
          "give --audio-folder{}",
          folder_.string(), file_kind_, passed_over()));
    }
    if (!classes_.doubt.empty()) {
      throw Error(fmt::format("{}: {}, so either could be the classes; give their depth with --class-level, from 1",
                              folder_.string(), classes_.doubt));
    }
    doubt_inner_folders(classes_, folder_, options_, data_.findings);
    data_.findings.layout = "class folders";
    const bool has_lists =
        std::ranges::any_of(unlabelled_, [](const FoundTable& found) { return divides(found.first, found.second); });
    for (const std::string& path : survey_.audio) {
      const auto folder = classes_.by_path.find(path);
      if (folder == classes_.by_path.end()) {
        data_.findings.doubts.add("recording(s) have no class folder, and are passed over", path);
      } else if (has_lists && folder->second == "_background_noise_") {  // Speech Commands' noise to mix in
        data_.findings.counted.add("recording(s) of background noise are no class, and are passed over", path);
      } else {
        data_.rows.push_back({.example = {.path = path}, .origin = path, .labels = {folder->second}});
      }
    }
  }

  std::string passed_over() const {
    std::string text;
    for (const Occurrences* occurrences : {&data_.findings.doubts, &data_.findings.counted}) {
      for (const std::string& line : occurrences->lines()) text += "\n  " + line;
    }
    return text;
  }

  void use_tables() {
    refuse_rival_tables();
    const std::set<std::string> labelled = labelled_files();
    std::set<std::string> untouched_folders;
    for (const auto& [path, name] : classes_.by_path) untouched_folders.insert(name);
    for (const std::string& path : survey_.audio) {
      if (!labelled.contains(path)) {
        data_.findings.doubts.add("recording(s) are in no table, and are passed over", path);
      } else if (classes_.by_path.contains(path)) {
        untouched_folders.erase(classes_.by_path.at(path));
      }
    }
    const auto& [first_path, first] = labelled_.front();
    const bool are_few = 2 * labelled.size() < classes_.by_path.size() && !untouched_folders.empty();
    const bool may_be_predictions = first.names_files && first.has_scores && !name_has(first_path, "birdnet");
    const bool is_in_doubt =
        may_be_predictions || (are_few && (first.names_files || classes_.by_path.contains(first.rows[0].example.path)));
    if (is_in_doubt && has_class_folders() && !is_chosen() && !is_metadata(first_path)) {
      throw Error(fmt::format(
          "{}: the classes could be its folders, or the labels that {} table(s) such as {} give to {} of its {} "
          "recordings. Pass --class-level 1 for the folders, or --tables . for the tables",
          folder_.string(), labelled_.size(), first_path, labelled.size(), survey_.audio.size()));
    }
    data_.findings.layout = labelled_.size() == 1 ? "the table " + first_path
                                                  : fmt::format("{} tables, such as {}", labelled_.size(), first_path);
    // An index of class folders adds its folds and groups, and the classes keep the folders' names.
    const auto folders =
        is_metadata(first_path) || is_chosen() || !options_.label_column.empty() ? std::nullopt : folders_of_labels();
    if (folders) data_.findings.layout = "class folders, with " + data_.findings.layout;
    for (auto& [path, table] : labelled_) {
      const Part part = table.names_files ? part_of_name(fs::path(path).stem()) : Part::none;
      for (Annotation& row : table.rows) {
        if (row.part == Part::none) row.part = part;
        if (!folders) continue;
        row.labels = {folders->at(sole_label(row))};
        row.label_cell.clear();
      }
      add_table(data_, path, std::move(table));
    }
  }

  /// One of two tables for a recording may be a model's predictions, or an older version. Raven's numbered tables
  /// and tables of different parts belong together.
  void refuse_rival_tables() {
    const auto kind_of = [](const FoundTable& found) {
      static const boost::regex number(R"(\.table\.\d+\.)", boost::regex::icase);
      return std::pair(boost::regex_replace(found.first, number, ".table."), found.second.has_scores);
    };
    std::unordered_map<std::string, const FoundTable*> firsts;
    std::set<std::string> merged;
    for (const FoundTable& found : labelled_) {
      for (const Annotation& row : found.second.rows) {
        const FoundTable& first = *firsts.try_emplace(row.example.path, &found).first->second;
        if (&first == &found) continue;
        if (!is_chosen() && kind_of(first) != kind_of(found)) {
          throw Error(fmt::format(
              "both {} and {} label {}, and one may be predictions or out of date. Name one as the data, or choose "
              "with --tables REGEX; --tables . joins them all",
              first.first, found.first, row.example.path));
        }
        if (merged.insert(row.example.path).second)
          data_.findings.doubts.add("recording(s) have several tables, which are joined", row.example.path);
      }
    }
  }

  static bool divides(const std::string& path, const LabelTable& table) {
    const Annotation& row = table.rows[0];
    const bool is_list_of_part = table.headings.size() == 1 && part_of_name(fs::path(path).stem()) != Part::none;
    return is_list_of_part || table.has_groups || !row.fold.empty() || row.part != Part::none;
  }

  /// A table with no labels may give folds, parts or groups, as testing_list.txt does.
  void use_divisions(const std::string& path, const LabelTable& table) {
    if (!divides(path, table)) {
      return data_.findings.doubts.add("table(s) name recordings but have no column of labels, and are passed over",
                                       path, "--label-column names one");
    }
    std::unordered_map<std::string, const Annotation*> listed;
    for (const Annotation& row : table.rows) listed[row.example.path] = &row;
    const Part part = part_of_name(fs::path(path).stem());
    for (Annotation& row : data_.rows) {
      const auto found = listed.find(row.example.path);
      if (found == listed.end()) continue;
      const Annotation& given = *found->second;
      // A file in the lists of two parts goes to the later one, so that nothing learns from a test file.
      row.part = std::max(row.part, given.part == Part::none ? part : given.part);
      if (row.fold.empty()) row.fold = given.fold;
      if (row.example.group.empty()) row.example.group = given.example.group;
    }
    data_.has_groups = data_.has_groups || table.has_groups;
    data_.findings.note("divided by " + path);
  }

  const fs::path& folder_;
  const DataRequest& options_;
  Annotations data_;
  std::string file_kind_;
  LabelTableReader tables_;
  Survey survey_;
  FolderClasses classes_;
  std::vector<FoundTable> labelled_, unlabelled_;
};

/// For a graph that needs no labels: every recording in a folder, or just one.
Annotations read_recordings(const fs::path& path, const Reader& reader, const DataRequest& options) {
  if (options.class_level > 0 || !options.table_pattern.empty())
    throw UsageError("--class-level and --tables would have no effect: this graph takes no labels");
  const Inputs inputs({path.string()}, reader);
  Annotations data;
  data.findings.layout = "recordings, which need no labels for this graph";
  for (const std::string& file : inputs.paths) data.rows.push_back({.example = {.path = file}, .origin = file});
  if (data.rows.empty()) throw Error(fmt::format("{} holds no recordings", path.string()));
  if (inputs.skipped > 0) data.findings.note(fmt::format("{} other file(s) are passed over", inputs.skipped));
  return data;
}

/// For data in which no table was read.
void refuse_table_options(const fs::path& folder, const DataRequest& options, Findings& findings) {
  if (options.purpose == Purpose::test_set || options.has_test_set) return;
  if (!options.table_pattern.empty()) {
    throw UsageError(
        fmt::format("--tables {} matches no table of labels in {}; --class-level 1 takes its folders as the classes",
                    options.table_pattern, folder.string()));
  }
  if (options.ignore_times) findings.doubts.add("option has no effect, since no table is read", "--ignore-times");
  for (const std::string* option :
       {&options.file_column, &options.label_column, &options.fold_column, &options.group_column, &options.start_column,
        &options.end_column, &options.duration_column, &options.split_column, &options.time_unit, &options.channel,
        &options.audio_folder}) {
    if (!option->empty())
      throw UsageError(fmt::format("{} is a folder of {}, so it has no columns to name and no table for \"{}\"",
                                   folder.string(), options.targets == TargetKind::none ? "recordings" : "classes",
                                   *option));
  }
}

}  // namespace

Annotations read_layout(const fs::path& path, const std::optional<PublishedSet>& published, const Reader& reader,
                        const DataRequest& options) {
  std::error_code error;
  if (!fs::exists(path, error))
    throw Error(fmt::format("{}: {}", path.string(), std::generic_category().message(error ? error.value() : ENOENT)));
  const bool is_folder = !published && fs::is_directory(path, error);
  Annotations data;
  if (options.targets == TargetKind::none && (is_folder || reader.knows_extension(path))) {
    data = read_recordings(path, reader, options);
  } else if (is_folder) {
    data = FolderReader(path, reader, options).read();
  } else {
    data = read_one_table(published ? published->table : path, published, reader, options);
  }
  if (data.files_read.empty()) refuse_table_options(path, options, data.findings);
  data.findings.source = path.string();
  divide_by_folders(data, path, options);
  return data;
}

}  // namespace sonoflow
