#include "engine/data/dataset.hpp"

#include <boost/regex.hpp>
#include <charconv>
#include <cmath>
#include <numeric>
#include <set>
#include <unordered_map>

#include "engine/data/inputs.hpp"
#include "engine/data/published.hpp"
#include "engine/data/splits.hpp"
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

/// A table, and the parts that its columns play.
struct LabelTable {
  Table table;
  std::size_t file, label;
  std::optional<std::size_t> fold, group;

  LabelTable(const fs::path& path, const Reader& reader, const DataOptions& options, bool is_dcase)
      : table(path, headings(options),
              {column_number(options.file_column).value_or(0),
               [&](const std::string& cell) { return reader.knows_extension(cell); }}),
        file(choose(options.file_column, file_column).value_or(0)),
        label(choose(options.label_column, label_column).value_or(1)),
        fold(choose(options.fold_column, fold_column)),
        group(choose(options.group_column, group_column)) {
    if (!table.has_header() && is_dcase && !group && table.width() > 2) group = 2;
    if (!table.has_header() && options.label_column.empty() && (is_dcase ? table.width() < 2 : table.width() != 2)) {
      throw Error("{}: has {} column(s) and no header; add one, or give --label-column a column's number",
                  path.string(), table.width());
    }
    const auto shown = [&](std::optional<std::size_t> column) {
      return column ? '"' + table.heading(*column) + '"' : "none";
    };
    console::note(fmt::format("columns of {}: file {}, label {}, fold {}, group {}", path.string(), shown(file),
                              shown(label), shown(fold), shown(group)));
  }

  /// What marks the header. If both columns go by number, nothing does, and rows count from the first with audio.
  static std::vector<ColumnNames> headings(const DataOptions& options) {
    const bool by_number = column_number(options.file_column) && column_number(options.label_column);
    std::vector<ColumnNames> required;
    for (const auto& [chosen, usual] :
         {std::pair(options.file_column, file_column), {options.label_column, label_column}}) {
      if (by_number || !column_number(chosen))
        required.push_back(chosen.empty() ? usual : ColumnNames{column_key(chosen)});
    }
    return required;
  }

  std::optional<std::size_t> choose(const std::string& chosen, const ColumnNames& usual) const {
    return chosen.empty() ? table.find(usual) : table.require(column_key(chosen));
  }
};

Dataset from_table(const fs::path& path, const Reader& reader, const DataOptions& options,
                   const std::optional<PublishedSet>& published) {
  const auto [table, file, label, fold, group] = LabelTable(path, reader, options, published && published->is_dcase);
  Dataset dataset;
  dataset.has_groups = group.has_value();
  std::vector<std::string> labels, folds;
  std::unordered_map<std::string, int> lines;
  std::map<std::string, fs::path> bases;  // by fold
  for (const TableRow& row : table.rows()) {
    const std::string& fold_name = folds.emplace_back(fold ? plain_name(table.cell(row, *fold)) : "");
    if (!bases.contains(fold_name)) {
      bases[fold_name] = !options.audio_folder.empty() ? fs::path(options.audio_folder)
                         : published                   ? published->audio_folder(fold_name)
                                                       : base_of_list(path);
    }
    Example& example = dataset.examples.emplace_back(listed_path(bases[fold_name], table.cell(row, file)));
    const auto [earlier, is_new] = lines.try_emplace(fs::path(example.path).lexically_normal().string(), row.line);
    if (!is_new) throw Error("{}: {} is listed on line {} too", table.origin(row), row.cells[file], earlier->second);
    labels.push_back(composed(table.cell(row, label)));
    example.group = group && !row.cells[*group].empty() ? plain_name(row.cells[*group]) : example.path;
  }
  assign_labels(dataset, labels, path);
  if (fold) dataset.folds = folds_named(folds);
  if (published) published->complete(dataset, reader);
  return dataset;
}

void group_by_name(Dataset& dataset, const std::string& pattern) {
  const boost::regex expression(pattern, boost::regex::no_except);
  if (expression.status() != 0) throw UsageError("--group {} is not a regular expression", pattern);
  for (Example& example : dataset.examples) {
    const bool whole_path = pattern.find('/') != std::string::npos;
    const std::string name = whole_path ? example.path : fs::path(example.path).filename().string();
    boost::smatch match;
    const bool found = boost::regex_search(name, match, expression);
    example.group = found ? match[match.size() > 1 ? 1 : 0].str() : "";
    if (example.group.empty()) throw UsageError("--group {} finds nothing in {}", pattern, name);
  }
  dataset.has_groups = true;
}

}  // namespace

std::vector<std::string> Dataset::paths() const {
  std::vector<std::string> all(examples.size());
  std::ranges::transform(examples, all.begin(), &Example::path);
  return all;
}

Rows Dataset::development_rows() const {
  Rows rows(examples.size() - test_count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

Split Dataset::add_test(const Dataset& test) {
  const std::vector<int> positions = label_positions(test.labels, labels, "the development data");
  Split split{"test", development_rows(), {}, true};
  for (const Example& example : test.examples) {
    split.held_out.push_back(static_cast<int>(examples.size()));
    examples.push_back({example.path, positions[example.label], example.group});
    ++test_count;
  }
  return split;
}

Dataset load_dataset(const fs::path& path, const Reader& reader, const DataOptions& options) {
  const std::optional<PublishedSet> published = PublishedSet::find(path);
  const bool is_table = published || !fs::is_directory(path);
  if (!is_table && !(options.file_column + options.label_column + options.fold_column + options.group_column).empty())
    throw UsageError("{} is a folder of classes, so it has no columns to name", path.string());
  Dataset dataset = is_table ? from_table(published ? published->table : path, reader, options, published)
                             : from_folders(path, reader);
  if (!options.group_pattern.empty()) group_by_name(dataset, options.group_pattern);
  std::set<std::string> groups;
  for (const Example& example : dataset.examples) groups.insert(example.group);
  console::note(fmt::format("{} files in {} classes{}", dataset.examples.size(), dataset.labels.size(),
                            dataset.has_groups ? fmt::format(" and {} groups", groups.size()) : ""));
  return dataset;
}

std::vector<int> label_positions(const std::vector<std::string>& labels, const std::vector<std::string>& known,
                                 const std::string& owner) {
  std::map<std::string, int> places;
  for (int i = 0; i < std::ssize(known); ++i) places[folded(known[i])] = i;
  std::vector<int> positions;
  for (const std::string& label : labels) {
    const auto found = places.find(folded(label));
    if (found == places.end())
      throw Error("{} does not know the label \"{}\"; it has {}", owner, label, fmt::join(known, ", "));
    positions.push_back(found->second);
  }
  return positions;
}

}  // namespace sonoflow
