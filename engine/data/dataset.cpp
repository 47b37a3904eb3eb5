#include "engine/data/dataset.hpp"

#include <boost/algorithm/string/split.hpp>
#include <boost/regex.hpp>
#include <charconv>
#include <cmath>
#include <numeric>
#include <set>
#include <unordered_map>

#include "engine/data/annotations.hpp"
#include "engine/data/inputs.hpp"
#include "engine/data/published.hpp"
#include "engine/data/splits.hpp"
#include "engine/data/table.hpp"
#include "engine/support/console.hpp"

namespace sonoflow {
namespace {

const ColumnNames label_column{"label", "category", "scene_label", "class", "class_name",
                               "scene", "target",   "labels",      "tags",  "event_label"};
const ColumnNames start_column{"start", "start_time", "onset"}, end_column{"end", "end_time", "offset"};
constexpr const char* several_hint = "compact-cnn takes more with --set labels=several";
const ColumnNames fold_column{"fold"};
const ColumnNames group_column{"group", "src_file", "identifier", "fsid", "recording", "location"};

/// Numbers the labels.
Dataset from_annotations(const std::vector<Annotation>& rows, const fs::path& source) {
  Dataset dataset;
  std::set<std::string> distinct;
  for (const Annotation& row : rows)
    std::ranges::transform(row.labels, std::inserter(distinct, distinct.end()), composed);
  if (distinct.empty()) throw Error("{}: has no labels", source.string());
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
  for (const Annotation& row : rows) {
    Example& example = dataset.examples.emplace_back(row.example);
    for (const std::string& label : row.labels)
      example.labels.push_back(
          static_cast<int>(std::ranges::lower_bound(dataset.labels, composed(label)) - dataset.labels.begin()));
    dataset.has_groups = dataset.has_groups || example.span.has_value();  // the stretches of one file
  }
  return dataset;
}

/// Raven repeats a selection for each view. A file with nothing in it teaches only a graph that takes several labels.
std::vector<Annotation> tidied(std::vector<Annotation> rows, bool several_labels) {
  std::set<std::tuple<std::string, double, double, std::vector<std::string>>> seen;
  std::erase_if(rows, [&](const Annotation& row) {
    const Span span = row.example.span.value_or(Span());
    return (row.labels.empty() && !several_labels) ||
           !seen.emplace(row.example.path, span.start, span.end, row.labels).second;
  });
  return rows;
}

std::vector<std::string> labels_in(const std::string& cell) {
  std::vector<std::string> labels;
  boost::split(labels, cell, boost::is_any_of(";,|"));
  std::ranges::transform(labels, labels.begin(), trimmed);
  std::erase(labels, "");
  return labels;
}

/// "dog;cat" beside "dog" and "cat" is hardly a class of its own.
void refuse_lists(const Dataset& dataset) {
  for (const std::string& label : dataset.labels) {
    const std::vector<std::string> parts = labels_in(label);
    if (parts.size() > 1 &&
        std::ranges::all_of(parts, [&](const std::string& part) { return contains(dataset.labels, part); }))
      throw Error("\"{}\" is a list of labels, but the graph takes one; {}", label, several_hint);
  }
}

Dataset from_folders(const fs::path& root, const Reader& reader) {
  std::vector<Annotation> rows;
  for (const std::string& path : find_audio(root, reader).paths) {
    const fs::path relative = fs::path(path).lexically_relative(root);
    if (relative.has_parent_path()) {
      rows.push_back({{.path = path, .group = path}, {trimmed(relative.begin()->string())}});
    } else {
      console::warn(fmt::format("audio directly in {} has no class folder, and is passed over", root.string()));
    }
  }
  if (rows.empty()) throw Error("{} has no folders of audio; make one for each class, or name a table", root.string());
  return from_annotations(rows, root);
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
  // UrbanSound8K's times are those of its slices in other recordings.
  const bool has_times = !options.ignore_times && !published && !table.find({"slice_file_name"});
  const auto start = has_times ? table.find(start_column) : std::nullopt,
             end = has_times ? table.find(end_column) : std::nullopt;
  if (start && end)
    console::note(
        fmt::format("each row is the stretch from \"{}\" to \"{}\"", table.heading(*start), table.heading(*end)));
  std::vector<Annotation> rows;
  std::vector<std::string> folds;
  std::unordered_map<std::string, int> lines;
  std::map<std::string, fs::path> bases;  // by fold
  for (const TableRow& row : table.rows()) {
    const std::string& fold_name = folds.emplace_back(fold ? plain_name(table.cell(row, *fold)) : "");
    if (!bases.contains(fold_name)) {
      bases[fold_name] = !options.audio_folder.empty() ? fs::path(options.audio_folder)
                         : published                   ? published->audio_folder(fold_name)
                                                       : base_of_list(path);
    }
    Example& example = rows.emplace_back(Example{listed_path(bases[fold_name], table.cell(row, file))}).example;
    rows.back().labels = options.several_labels ? labels_in(row.cells[label]) : std::vector{table.cell(row, label)};
    std::string key = fs::path(example.path).lexically_normal().string();
    if (start && end && !(row.cells[*start].empty() && row.cells[*end].empty())) {
      const std::string origin = table.origin(row);
      example.span =
          make_span(parse_seconds(row.cells[*start], origin), parse_seconds(row.cells[*end], origin), origin);
      key += fmt::format("\n{} {}", example.span->start, example.span->end);
    }
    if (const auto [earlier, is_new] = lines.try_emplace(key, row.line); !is_new && !options.several_labels) {
      throw Error("{}: {} is listed on line {} too. The graph takes one label; {}", table.origin(row), row.cells[file],
                  earlier->second, several_hint);
    }
    example.group = group && !row.cells[*group].empty() ? plain_name(row.cells[*group]) : example.path;
  }
  Dataset dataset = from_annotations(rows, path);
  dataset.has_groups = dataset.has_groups || group;
  refuse_lists(dataset);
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
    examples.push_back(relabelled(example, positions));
    ++test_count;
  }
  return split;
}

Dataset load_dataset(const fs::path& path, const Reader& reader, const DataOptions& options) {
  const std::optional<PublishedSet> published = PublishedSet::find(path);
  Dataset dataset;
  if (const auto annotations = published ? std::nullopt : read_annotations(path, reader, options)) {
    dataset = from_annotations(tidied(*annotations, options.several_labels), path);
  } else if (published || !fs::is_directory(path)) {
    dataset = from_table(published ? published->table : path, reader, options, published);
  } else if ((options.file_column + options.label_column + options.fold_column + options.group_column).empty()) {
    dataset = from_folders(path, reader);
  } else {
    throw UsageError("{} is a folder of classes, so it has no columns to name", path.string());
  }
  dataset.several_labels = options.several_labels;
  if (!options.group_pattern.empty()) group_by_name(dataset, options.group_pattern);
  std::set<std::string> files, groups;
  for (const Example& example : dataset.examples) {
    files.insert(example.path);
    groups.insert(example.group);
  }
  console::note(fmt::format("{} files in {} classes{}", files.size(), dataset.labels.size(),
                            dataset.has_groups ? fmt::format(" and {} groups", groups.size()) : ""));
  return dataset;
}

bool calls_for_several_labels(const fs::path& path, const Reader& reader, const DataOptions& options) {
  DataOptions several = options;
  several.several_labels = true;
  const Dataset dataset = load_dataset(path, reader, several);
  return std::ranges::any_of(dataset.examples,
                             [](const Example& each) { return each.span.has_value() || each.labels.size() > 1; });
}

Example relabelled(Example example, const std::vector<int>& positions) {
  for (int& label : example.labels) label = positions[label];
  std::ranges::sort(example.labels);
  return example;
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
