#include "engine/data/dataset.hpp"

#include <boost/regex.hpp>
#include <numeric>
#include <set>

#include "engine/data/anomalies.hpp"
#include "engine/data/audit.hpp"
#include "engine/data/event_times.hpp"
#include "engine/data/layout.hpp"
#include "engine/data/numbers.hpp"
#include "engine/data/parts.hpp"

namespace sonoflow {
namespace {

bool has_times(const Annotations& data) {
  return std::ranges::any_of(data.rows, [](const Annotation& row) { return row.example.span.has_value(); });
}

/// The first row whose name the pattern does not fit, in which case nothing has changed.
std::optional<std::string> group_by_name(std::vector<Annotation>& rows, const std::string& pattern) {
  const boost::regex expression(pattern, boost::regex::no_except);
  if (expression.status() != 0) throw UsageError(fmt::format("--group {} is not a regular expression", pattern));
  const bool sees_whole_path = pattern.find('/') != std::string::npos;
  std::vector<std::string> groups;
  for (const Annotation& row : rows) {
    std::string name = sees_whole_path ? row.example.path : fs::path(row.example.path).filename().string();
    boost::smatch match;
    const bool found = boost::regex_search(name, match, expression);
    groups.push_back(found ? match[match.size() > 1 ? 1 : 0].str() : "");
    if (groups.back().empty()) return name;
  }
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row].example.group = groups[row];
  return std::nullopt;
}

bool has_files_that_share_a_group(const std::vector<Annotation>& rows) {
  std::map<std::string, std::string> first_files;
  return std::ranges::any_of(rows, [&](const Annotation& row) {
    return first_files.try_emplace(row.example.group, row.example.path).first->second != row.example.path;
  });
}

void require_known_words(const DataRequest& options) {
  const auto require = [](const char* option, const std::string& value, const std::vector<std::string>& words) {
    if (!value.empty() && !contains(words, value))
      throw UsageError(fmt::format("{} is {}, but must be one of {}", option, value, fmt::join(words, ", ")));
  };
  require("--time-unit", options.time_unit, {"s", "ms", "minutes", "samples"});
  require("--split", options.split, {"train", "validation", "test", "all"});
}

void check_chosen_groups(Annotations& data, const DataRequest& options) {
  if (options.purpose != Purpose::training || has_files_that_share_a_group(data.rows)) return;
  if (!options.group_pattern.empty()) {
    throw UsageError(fmt::format("--group {} groups nothing: no two files share a group, and the first one's is \"{}\"",
                                 options.group_pattern, data.rows[0].example.group));
  }
  if (!options.group_column.empty())
    data.findings.doubts.add("column of groups puts no two files together", options.group_column);
}

void settle_groups(Annotations& data, const DataRequest& options, bool is_dcase) {
  // DCASE 2016 names a file after its recording, and Speech Commands after its speaker.
  const char* usual_pattern = is_dcase ? R"(^([a-z]\d+)_\d+_\d+\.\w+$)" : R"(^([0-9a-f]+)_nohash_\d+\.\w+$)";
  if (!options.group_pattern.empty()) {
    const std::optional<std::string> misfit = group_by_name(data.rows, options.group_pattern);
    if (misfit && options.purpose != Purpose::test_set)
      throw UsageError(fmt::format("--group {} finds nothing in {}", options.group_pattern, *misfit));
    if (misfit)
      data.findings.doubts.add("name of the test set does not fit --group, which is not applied to it", *misfit);
    data.has_groups = data.has_groups || !misfit;
    if (!misfit) data.findings.note("groups: from the files' names, by --group");
  } else if (!data.has_groups && !group_by_name(data.rows, usual_pattern)) {
    data.has_groups = true;
    data.findings.note("groups: from the files' names");
  }
  for (Annotation& row : data.rows) {
    if (row.example.group.empty()) row.example.group = row.example.path;
  }
  check_chosen_groups(data, options);
  if (!data.has_groups)
    data.findings.note(has_times(data) ? "groups: each recording is one" : "groups: none are known");
  data.has_groups = data.has_groups || has_times(data);
}

/// A stretch with no label stays, as unknown, so that it is not taken for background.
void drop_unlabelled_files(Annotations& data, const DataRequest& options) {
  std::string lack = options.targets == TargetKind::numbers ? "have no number" : "have no label";
  if (!options.channel.empty()) lack += " in this channel";
  std::erase_if(data.rows, [&](const Annotation& row) {
    if (row.example.is_unknown && row.example.span) {
      data.findings.doubts.add("stretch(es) " + lack + ", and count as unknown rather than as background", row.origin);
      return false;
    }
    if (row.is_blank && options.targets == TargetKind::several_labels) {
      data.findings.doubts.add("file(s) have an empty cell of labels, and count as having none", row.origin,
                               "write [] if that is meant, or NA for unknown");
      return false;
    }
    const bool is_unknown = row.example.is_unknown || row.is_blank;
    if (is_unknown) data.findings.doubts.add("file(s) " + lack + ", and are passed over", row.origin);
    return is_unknown;
  });
}

std::vector<std::string> sorted_labels(const Annotations& data) {
  const std::string& source = data.findings.source;
  std::set<std::string> distinct;
  for (const Annotation& row : data.rows) distinct.insert(row.labels.begin(), row.labels.end());
  if (distinct.empty())
    throw Error(fmt::format("{}: has no labels; its tables are empty, or their labels are blank", source));
  std::map<std::string, std::string> spellings;
  for (const std::string& label : distinct) {
    if (!is_utf8(label)) throw Error(fmt::format("{}: the label \"{}\" is not UTF-8", source, label));
    const std::string& first = spellings.try_emplace(folded(label), label).first->second;
    if (first != label)
      throw Error(fmt::format(R"({}: the labels "{}" and "{}" differ only in case or width; spell them alike)", source,
                              first, label));
  }
  return {distinct.begin(), distinct.end()};
}

bool names_quantity(const std::string& label) {
  return label == number_label || label.starts_with(fmt::format("{} in ", number_label));
}

Dataset numbered(Annotations data, const DataRequest& options) {
  Dataset dataset;
  dataset.targets = options.targets;
  dataset.frame_targets = options.frame_targets;
  dataset.purpose = options.purpose;
  const std::string quantity = data.unit.empty() ? number_label : fmt::format("{} in {}", number_label, data.unit);
  for (Annotation& row : data.rows) {
    if (row.example.number) row.labels = {quantity};
  }
  if (options.targets != TargetKind::none) dataset.labels = sorted_labels(data);
  if (options.finds_anomalies) dataset.labels.assign(anomaly_labels.begin(), anomaly_labels.end());
  dataset.marks_anomalies = options.finds_anomalies;
  dataset.folds = own_folds(data.rows);
  for (Annotation& row : data.rows) {
    Example& example = dataset.examples.emplace_back(std::move(row.example));
    for (const std::string& label : row.labels)
      example.labels.push_back(
          static_cast<int>(std::ranges::lower_bound(dataset.labels, label) - dataset.labels.begin()));
    if (row.part == Part::test) ++dataset.test_count;
  }
  dataset.has_groups = data.has_groups;
  dataset.files_read = std::move(data.files_read);
  dataset.findings = std::move(data.findings);
  return dataset;
}

/// The options may ask for what lies in a published set's folder, rather than for the set.
std::optional<PublishedSet> published_set(const fs::path& path, const DataRequest& options) {
  const bool chooses = options.class_level > 0 || !options.table_pattern.empty();
  return chooses ? std::nullopt : PublishedSet::find(path);
}

/// For a graph that takes classes, unless it has said that these are some.
void doubt_numeric_classes(Annotations& data) {
  constexpr const char* advice = "compact-cnn predicts a quantity with --set labels=numbers";
  const Likeness likeness = likeness_of_labels(data);
  if (likeness == Likeness::names) return;
  const Annotation& first = *std::ranges::find_if_not(data.rows, &std::string::empty, &Annotation::label_cell);
  if (likeness == Likeness::quantities) {
    throw Error(fmt::format(
        "{}: the labels are numbers such as {}, and most of them differ, but this graph is a classifier. {}, and so "
        "does any graph that ends in rescale and squared_error. If they are classes, put a letter before each",
        first.origin, first.label_cell, advice));
  }
  if (likeness == Likeness::few_quantities) {
    data.findings.doubts.add("column of labels looks like a quantity, and is taken as classes", first.origin, advice);
  } else {
    data.findings.note(fmt::format("labels: numbers that are taken as classes; {}", advice));
  }
}

void forget_labels(Annotations& data) {
  for (Annotation& row : data.rows) {
    row.labels.clear();
    row.label_cell.clear();
    row.is_blank = false;
    row.example.is_unknown = false;
  }
}

/// From the rows as `read_layout` gives them to those that count, with their labels, groups and parts.
Annotations interpreted(Annotations data, const fs::path& path, const std::optional<PublishedSet>& published,
                        const DataRequest& options) {
  const bool is_only_set = options.purpose != Purpose::test_set && !options.has_test_set;
  if (!options.time_unit.empty() && is_only_set && !has_times(data))
    throw UsageError(fmt::format(
        "--time-unit: {} has no times; name their columns with --start-column and --end-column", path.string()));
  if (options.targets == TargetKind::none) {
    if (!options.finds_anomalies) forget_labels(data);
  } else if (options.targets == TargetKind::numbers) {
    read_numbers(data);
  } else {
    split_label_cells(data, options.targets == TargetKind::several_labels);
  }
  drop_repeated_rows(data);
  drop_unlabelled_files(data, options);
  if (data.rows.empty()) throw Error(fmt::format("{}: has no labels; they are all blank", path.string()));
  settle_groups(data, options, published && published->is_dcase);
  select_parts(data, options);
  return data;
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

Rows Dataset::without_anomalies(Rows rows) const {
  if (marks_anomalies) std::erase_if(rows, [&](int row) { return examples[row].labels != std::vector{normal_sound}; });
  return rows;
}

Split Dataset::test_split() const {
  Rows test(test_count);
  std::iota(test.begin(), test.end(), static_cast<int>(examples.size()) - test_count);
  return {.name = "test", .training = development_rows(), .held_out = test, .is_test = true};
}

void Dataset::add_test(const Dataset& test) {
  const std::vector<int> positions = label_positions(test.labels, labels, "the development data");
  for (const Example& example : test.examples) examples.push_back(relabelled(example, positions));
  test_count += static_cast<int>(test.examples.size());
  files_read.insert(files_read.end(), test.files_read.begin(), test.files_read.end());
}

void DataRequest::suit(const Graph& graph) {
  targets = graph.target_kind();
  frame_targets = graph.takes_frame_targets();
  finds_anomalies = graph.finds_anomalies();
  has_chosen_labels = graph.has_chosen_labels;
}

Dataset load_dataset(const fs::path& path, const Reader& reader, const DataRequest& options) {
  require_known_words(options);
  const bool can_score = options.targets != TargetKind::none || options.finds_anomalies;
  if (!can_score && options.purpose != Purpose::training) throw UsageError(nothing_to_score);
  if (!options.finds_anomalies && !options.normal.empty())
    throw UsageError("--normal would have no effect: this graph does not find anomalies");
  const std::optional<PublishedSet> published = published_set(path, options);
  const auto read_for = [&](TargetKind targets) {
    DataRequest request = options;
    request.targets = targets;
    return read_layout(path, published, reader, request);
  };
  Annotations data =
      options.finds_anomalies ? read_normal_and_anomalous(path, read_for, options) : read_for(options.targets);
  const bool takes_one = options.targets == TargetKind::one_label;
  if (has_classes(options.targets) && options.purpose == Purpose::training && !options.has_chosen_labels)
    doubt_numeric_classes(data);
  data = interpreted(std::move(data), path, published, options);
  const std::optional<std::string> place = find_several_labels(data.rows);
  if (place && options.targets == TargetKind::numbers) throw Error(fmt::format("{}; keep one number for it", *place));
  if (place && options.finds_anomalies) throw Error(fmt::format("{}; it is either normal or not", *place));
  if (place && takes_one) {
    throw Error(
        fmt::format("{}, but the graph takes one label; compact-cnn takes more with --set labels=several, and "
                    "--label-column reads one column alone",
                    *place));
  }
  Dataset dataset = numbered(std::move(data), options);
  if (published && dataset.folds.empty()) published->add_folds(dataset, reader);
  return dataset;
}

TargetKind suited_targets(const fs::path& path, const Reader& reader, const DataRequest& options) {
  require_known_words(options);
  DataRequest undecided = options;
  undecided.targets = TargetKind::one_label;
  const std::optional<PublishedSet> published = published_set(path, options);
  Annotations data = read_layout(path, published, reader, undecided);
  if (likeness_of_labels(data) >= Likeness::few_quantities) return TargetKind::numbers;
  data = interpreted(std::move(data), path, published, undecided);
  const auto has_none = [](const Annotation& row) { return row.labels.empty() && !row.example.is_unknown; };
  if (find_several_labels(data.rows) || std::ranges::any_of(data.rows, has_none)) return TargetKind::several_labels;
  const auto has_span = [](const Annotation& row) { return row.example.span.has_value(); };
  if (std::ranges::none_of(data.rows, has_span)) return TargetKind::one_label;
  Dataset dataset = numbered(std::move(data), undecided);
  const std::vector<Recording> files = probe_all(dataset, reader);
  fit_times(dataset, files);
  const Coverage coverage = coverage_of(dataset, files);
  return coverage.has_gaps() || coverage.has_overlaps() ? TargetKind::several_labels : TargetKind::one_label;
}

void require_both_conditions(const Dataset& dataset, const Rows& rows) {
  const std::size_t normal = dataset.without_anomalies(rows).size();
  if (normal > 0 && normal < rows.size()) return;
  throw UsageError(fmt::format(
      "the data to score on has no {} recordings, but AUC needs both kinds: in folders such as normal/ and anomaly/, "
      "with those words in their names, or in a table of labels",
      normal == 0 ? "normal" : "anomalous"));
}

Example relabelled(Example example, const std::vector<int>& positions) {
  for (int& label : example.labels) label = positions[label];
  std::ranges::sort(example.labels);
  for (Event& event : example.events) {
    for (int& label : event.labels) label = positions[label];
  }
  return example;
}

std::vector<int> label_positions(const std::vector<std::string>& labels, const std::vector<std::string>& known,
                                 const std::string& owner) {
  if (labels.size() == 1 && known.size() == 1 && names_quantity(labels[0]) && names_quantity(known[0])) {
    if (labels[0] == known[0] || labels[0] == number_label || known[0] == number_label) return {0};
    throw Error(fmt::format("{} has a {}, but this data has a {}; give both in one unit", owner, known[0], labels[0]));
  }
  std::map<std::string, int> places;
  for (int i = 0; i < std::ssize(known); ++i) places[folded(known[i])] = i;
  std::vector<int> positions;
  for (const std::string& label : labels) {
    const auto found = places.find(folded(label));
    if (found == places.end())
      throw Error(fmt::format("{} does not know the label \"{}\"; it has {}", owner, label, fmt::join(known, ", ")));
    positions.push_back(found->second);
  }
  return positions;
}

}  // namespace sonoflow
