#include "engine/data/summary.hpp"

#include <mutex>
#include <set>

#include "engine/support/notify.hpp"

namespace sonoflow {
namespace {

/// A sweep reads its data again for each reader.
void note_once(const std::string& source, const std::string& line) {
  static std::mutex mutex;
  static std::set<std::pair<std::string, std::string>> said;
  const std::scoped_lock lock(mutex);
  if (said.emplace(source, line).second) notify::note(line);
}

std::string counts_of_classes(const Dataset& dataset, const Rows& rows) {
  std::vector<Index> counts(dataset.labels.size());
  Index background = 0;
  for (const int row : rows) {
    for (const int label : dataset.examples[row].labels) ++counts[label];
    if (dataset.examples[row].labels.empty()) ++background;
  }
  std::vector<std::string> parts;
  for (std::size_t label = 0; label < counts.size(); ++label)
    parts.push_back(fmt::format("{} ({})", dataset.labels[label], counts[label]));
  if (background > 0) parts.push_back(fmt::format("none of them ({})", background));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string range_of_numbers(const Dataset& dataset, const Rows& rows) {
  std::vector<double> numbers;
  for (const int row : rows) numbers.push_back(dataset.examples[row].number.value_or(0));
  if (numbers.empty()) return "none";
  const auto [lowest, highest] = std::ranges::minmax(numbers);
  return fmt::format("{} from {:g} to {:g}", numbers.size(), lowest, highest);
}

std::string targets_in(const Dataset& dataset, const Rows& rows) {
  if (dataset.labels.empty()) return std::to_string(rows.size());
  return dataset.targets == TargetKind::numbers ? range_of_numbers(dataset, rows) : counts_of_classes(dataset, rows);
}

std::string totals_of(const Dataset& dataset, double window) {
  std::set<std::string> files, groups;
  for (const Example& example : dataset.examples) {
    files.insert(example.path);
    groups.insert(example.group);
  }
  std::string text = fmt::format("{} files", files.size());
  if (dataset.has_classes()) text += fmt::format(" in {} classes", dataset.labels.size());
  if (dataset.has_groups) text += fmt::format(" {} {} groups", dataset.has_classes() ? "and" : "in", groups.size());
  if (window > 0) {
    text += fmt::format(", as {} windows of {:g} s", dataset.examples.size(), window);
  } else if (dataset.examples.size() != files.size()) {
    text += fmt::format(", as {} stretches", dataset.examples.size());
  }
  if (!dataset.folds.empty()) text += fmt::format(", with {} fold(s) of their own", dataset.folds.size());
  return text;
}

}  // namespace

void print_layout(const Findings& findings) {
  note_once(findings.source, fmt::format("{}: {}", findings.source, findings.layout));
  for (const std::string& line : findings.notes) note_once(findings.source, "  " + line);
}

void print_contents(const Dataset& dataset, double window) {
  const Findings& findings = dataset.findings;
  const Split split = dataset.test_split();
  note_once(findings.source, "  " + totals_of(dataset, window));
  if (dataset.targets != TargetKind::none)
    note_once(findings.source,
              (dataset.has_classes() ? "  classes: " : "  numbers: ") + targets_in(dataset, split.training));
  if (dataset.marks_anomalies) {
    const char* use = dataset.purpose == Purpose::training ? "; only normal sound is trained on" : "";
    note_once(findings.source, fmt::format("  {}{}", targets_in(dataset, split.training), use));
  }
  if (!split.held_out.empty())
    note_once(findings.source, "  held out for the test: " + targets_in(dataset, split.held_out));
  for (const std::string& line : findings.counted.lines()) note_once(findings.source, "  " + line);
  std::ranges::for_each(findings.doubts.lines(), notify::warn);
}

}  // namespace sonoflow
