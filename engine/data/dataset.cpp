#include "engine/data/dataset.hpp"

#include <charconv>
#include <cmath>
#include <numeric>
#include <set>
#include <unordered_map>

#include "engine/data/inputs.hpp"
#include "engine/data/table.hpp"
#include "engine/support/console.hpp"

namespace sonoflow {
namespace {

const ColumnNames label_column{"label", "category", "scene_label", "class", "class_name", "scene", "target"};
const ColumnNames fold_column{"fold"};
const ColumnNames group_column{"group", "src_file", "identifier", "fsid", "recording", "location"};

/// Numbers the labels, which are given for each example.
void assign_labels(Dataset& dataset, const std::vector<std::string>& labels, const fs::path& source) {
  const std::set<std::string> distinct(labels.begin(), labels.end());
  std::map<std::string, std::string> spellings;
  for (const std::string& label : distinct) {
    if (!is_utf8(label)) throw Error("{}: the label \"{}\" is not UTF-8", source.string(), label);
    const std::string& first = spellings.try_emplace(folded(label), label).first->second;
    if (first != label) {
      throw Error(R"({}: the labels "{}" and "{}" differ only in case or width; spell them alike)", source.string(),
                  first, label);
    }
  }
  dataset.labels.assign(distinct.begin(), distinct.end());
  for (std::size_t i = 0; i < labels.size(); ++i) {
    dataset.examples[i].label =
        static_cast<int>(std::ranges::lower_bound(dataset.labels, labels[i]) - dataset.labels.begin());
  }
}

Dataset from_folders(const fs::path& root, const Reader& reader) {
  Dataset dataset;
  std::vector<std::string> labels;
  for (const std::string& path : find_audio(root, reader).paths) {
    const fs::path relative = fs::path(path).lexically_relative(root);
    if (relative.has_parent_path()) {
      dataset.examples.push_back({.path = path, .group = path});
      labels.push_back(composed(trimmed(relative.begin()->string())));
    } else {
      console::warn(fmt::format("audio directly in {} has no class folder, and is passed over", root.string()));
    }
  }
  if (labels.empty())
    throw Error("{} has no folders of audio; make one for each class, or name a table", root.string());
  assign_labels(dataset, labels, root);
  return dataset;
}

/// A fold's or group's name, which a spreadsheet may have turned from 1 into 1.0 or 01.
std::string plain_name(const std::string& cell) {
  std::string text = folded(cell);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() && std::abs(number) < 1e15 ? fmt::to_string(number)
                                                                                             : text;
}

Dataset from_table(const fs::path& path) {
  const Table table(path, {file_column, label_column});
  const std::size_t file = table.find(file_column).value_or(0), label = table.find(label_column).value_or(0);
  const auto fold = table.find(fold_column), group = table.find(group_column);
  const auto shown = [&](std::optional<std::size_t> column) {
    return column ? '"' + table.heading(*column) + '"' : "none";
  };
  console::note(fmt::format("columns of {}: file {}, label {}, fold {}, group {}", path.string(), shown(file),
                            shown(label), shown(fold), shown(group)));
  Dataset dataset;
  dataset.has_folds = fold.has_value();
  dataset.has_groups = group.has_value();
  std::vector<std::string> labels;
  std::unordered_map<std::string, int> lines;
  for (const TableRow& row : table.rows()) {
    Example& example = dataset.examples.emplace_back(table.path(row, file));
    const auto [earlier, is_new] = lines.try_emplace(fs::path(example.path).lexically_normal().string(), row.line);
    if (!is_new) throw Error("{}: {} is listed on line {} too", table.origin(row), row.cells[file], earlier->second);
    labels.push_back(composed(table.cell(row, label)));
    if (fold) example.fold = plain_name(table.cell(row, *fold));
    example.group = group && !row.cells[*group].empty() ? plain_name(row.cells[*group]) : example.path;
  }
  assign_labels(dataset, labels, path);
  return dataset;
}

}  // namespace

std::vector<std::string> Dataset::paths() const {
  std::vector<std::string> all(examples.size());
  std::ranges::transform(examples, all.begin(), &Example::path);
  return all;
}

Rows Dataset::all_rows() const {
  Rows rows(examples.size());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

Dataset load_dataset(const fs::path& path, const Reader& reader) {
  Dataset dataset = fs::is_directory(path) ? from_folders(path, reader) : from_table(path);
  console::note(fmt::format("{} files in {} classes", dataset.examples.size(), dataset.labels.size()));
  return dataset;
}

std::vector<Recording> probe_all(const Dataset& dataset, const Reader& reader) {
  constexpr std::size_t most_shown = 20;
  std::vector<Recording> recordings = reader.probe(dataset.paths());
  std::string list;
  std::size_t failures = 0;
  for (const Recording& recording : recordings) {
    if (!recording.error.empty() && ++failures <= most_shown)
      list += fmt::format("\n  {}: {}", recording.path, recording.error);
  }
  if (failures > most_shown) list += fmt::format("\n  and {} more", failures - most_shown);
  if (failures > 0) throw Error("{} of {} files cannot be read:{}", failures, recordings.size(), list);
  return recordings;
}

}  // namespace sonoflow
