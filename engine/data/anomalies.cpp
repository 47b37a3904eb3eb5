#include "engine/data/anomalies.hpp"

#include <boost/algorithm/string/split.hpp>
#include <boost/regex.hpp>
#include <set>

#include "engine/data/folders.hpp"
#include "engine/data/listing.hpp"

namespace sonoflow {
namespace {

bool has_word(const std::string& name, const char* words) {
  return boost::regex_search(name, boost::regex(fmt::format("(^|[^a-z])({})($|[^a-z])", words), boost::regex::icase));
}

constexpr const char* anomaly_words = "anomaly|anomalies|anomalous|abnormal|no[nt][ _-]?normal";

/// One of `anomaly_labels`, or empty if the name says neither. A word for an anomaly goes before "normal".
std::string condition_in(const std::string& name) {
  static const boost::regex negated(
      fmt::format("(?<![a-z])((no|non|not|without)[ _-]?({0})|({0})[ _-]?free)(?![a-z])", anomaly_words),
      boost::regex::icase);
  const std::string plain = boost::regex_replace(name, negated, "normal");
  if (has_word(plain, anomaly_words)) return anomaly_labels[anomalous_sound];
  return has_word(plain, "normal") ? anomaly_labels[normal_sound] : "";
}

/// By the file's name, or else by the nearest folder below `root` that says either.
std::string condition_of_file(const std::string& file, const fs::path& root) {
  std::string condition;
  for (const fs::path& name : absolute_normal(file).lexically_relative(absolute_normal(root))) {
    if (std::string own = condition_in(name.string()); !own.empty()) condition = std::move(own);
  }
  return condition;
}

bool holds_tables(const fs::path& folder) {
  return std::ranges::any_of(list_files(folder).files, [](const fs::path& file) {
    return contains(words_of(".csv .tsv .txt"), lower_case(file.extension().string())) &&
           !has_word(file.stem().string(), "readme|licen[cs]e|notes?");
  });
}

/// Whether the names of a folder's files say all that is to be known, as in DCASE's Task 2 or in a plain folder.
bool names_suffice(const Annotations& data, const fs::path& folder) {
  std::set<std::string> conditions;
  std::vector<std::string> files;
  for (const Annotation& row : data.rows)
    conditions.insert(condition_of_file(files.emplace_back(row.example.path), folder));
  if (conditions == std::set<std::string>(anomaly_labels.begin(), anomaly_labels.end())) return true;
  const auto says_normal = [](const fs::path& file) {
    return condition_in(file.filename()) == anomaly_labels[normal_sound];
  };
  if (holds_tables(folder)) return false;
  const FolderClasses classes = classes_of_folders(folder, files, 0);
  const auto is_normal_folder = [](const auto& entry) {
    return condition_in(entry.second) == anomaly_labels[normal_sound];
  };
  const bool stands_beside_normal = std::ranges::any_of(classes.by_path, is_normal_folder);
  return classes.count < 2 || (std::ranges::all_of(files, says_normal) && !stands_beside_normal);
}

void set_condition(Annotation& row, int condition) {
  row.labels = {anomaly_labels.at(condition)};
  row.label_cell.clear();
  row.is_blank = false;
  row.example.is_unknown = false;
}

void label_by_names(Annotations& data, const fs::path& root) {
  for (Annotation& row : data.rows) {
    const bool is_anomaly = condition_of_file(row.example.path, root) == anomaly_labels[anomalous_sound];
    set_condition(row, is_anomaly ? anomalous_sound : normal_sound);
  }
  data.findings.note("anomalies: the recordings whose names or folders say anomaly, anomalous or abnormal");
}

/// Folded. Unless some are `chosen`, they are the usual words and those `of_training`. Both lists have commas.
std::set<std::string> normal_labels(const Annotations& data, const std::string& chosen,
                                    const std::string& of_training) {
  std::set<std::string> all, found;
  for (const Annotation& row : data.rows) std::ranges::transform(row.labels, std::inserter(all, all.end()), folded);
  std::vector<std::string> wanted;
  boost::split(wanted, chosen.empty() ? "normal,ok,good,healthy,nominal," + of_training : chosen,
               boost::is_any_of(","));
  for (const std::string& word : wanted) {
    const std::string label = folded(trimmed(word));
    if (all.contains(label)) {
      found.insert(label);
    } else if (!chosen.empty()) {
      throw UsageError(
          fmt::format("--normal {}: {} has only the labels {}", word, data.findings.source, fmt::join(all, ", ")));
    }
  }
  for (const std::string& label : all) {
    if (chosen.empty() && has_word(label, anomaly_words) && condition_in(label) == anomaly_labels[normal_sound])
      found.insert(label);  // such as no_anomaly
  }
  const auto is_anomaly = [](const std::string& label) {
    return condition_in(label) == anomaly_labels[anomalous_sound];
  };
  if (!found.empty() || std::ranges::all_of(all, is_anomaly)) return found;
  throw UsageError(
      fmt::format("{}: this graph learns from normal sound alone, but which of {} is that? Name it with "
                  "--normal LABEL, or pass --normal all",
                  data.findings.source, fmt::join(all, ", ")));
}

void label_by_labels(Annotations& data, const DataRequest& options) {
  split_label_cells(data, false);
  const std::set<std::string> normals =
      normal_labels(data, options.normal == "all" ? "" : options.normal, options.normal_in_training);
  const auto is_normal = [&](const std::string& label) { return normals.contains(folded(label)); };
  for (Annotation& row : data.rows) {
    if (!row.labels.empty())
      set_condition(row, std::ranges::all_of(row.labels, is_normal) ? normal_sound : anomalous_sound);
  }
  if (!normals.empty()) data.findings.note(fmt::format("anomalies: all labels but {}", fmt::join(normals, ", ")));
}

}  // namespace

Annotations read_normal_and_anomalous(const fs::path& path, const RowReader& read, const DataRequest& options) {
  const bool is_folder = fs::is_directory(path);
  const bool asks_for_labels = (!options.normal.empty() && options.normal != "all") || options.class_level > 0 ||
                               !options.table_pattern.empty() || !options.label_column.empty();
  // Beside a test set, the options may be for that alone.
  if (!asks_for_labels || (options.has_test_set && options.class_level == 0 && options.table_pattern.empty())) {
    Annotations data = read(TargetKind::none);
    const auto has_label = [](const Annotation& row) { return !row.labels.empty() || !row.label_cell.empty(); };
    if (options.normal == "all" && options.purpose != Purpose::test_set) {
      for (Annotation& row : data.rows) set_condition(row, normal_sound);
      return data;
    }
    if (std::ranges::none_of(data.rows, has_label) && (!is_folder || names_suffice(data, path))) {
      label_by_names(data, is_folder ? path : path.parent_path());
      return data;
    }
  }
  Annotations data = read(TargetKind::one_label);
  label_by_labels(data, options);
  return data;
}

}  // namespace sonoflow
