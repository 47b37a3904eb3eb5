#include "engine/data/annotations.hpp"

#include <set>

namespace sonoflow {
namespace {

using Stretch = std::tuple<std::string, double, double>;

Stretch stretch_of(const Example& example) {
  const Span span = example.span.value_or(Span{.start = -1, .end = -1});
  return {example.path, span.start, span.end};
}

/// "Warbler, Yellow" is one name, unless "Warbler" or "Yellow" is a label too.
bool holds_lists(const Annotations& data) {
  std::set<std::string> cells;
  for (const Annotation& row : data.rows) cells.insert(row.label_cell);
  for (const std::string& cell : cells) {
    const std::vector<std::string> names = separated_names(cell);
    if (names.size() < 2) continue;
    const bool reads_as_prose = cell.find_first_of(";|") == std::string::npos && cell.find(", ") != std::string::npos;
    const auto stands_alone = [&](const std::string& name) { return cells.contains(name); };
    if (!reads_as_prose || data.has_plural_heading || std::ranges::any_of(names, stands_alone)) return true;
  }
  return false;
}

}  // namespace

void split_label_cells(Annotations& data, bool lists_are_expected) {
  const bool has_times =
      std::ranges::any_of(data.rows, [](const Annotation& row) { return row.example.span.has_value(); });
  const bool are_lists = (lists_are_expected && !has_times) || holds_lists(data);
  for (Annotation& row : data.rows) {
    if (are_lists) {
      std::ranges::copy(separated_names(row.label_cell), std::back_inserter(row.labels));
    } else if (!row.label_cell.empty()) {
      row.labels.push_back(row.label_cell);
    }
    row.label_cell.clear();
    std::ranges::transform(row.labels, row.labels.begin(), composed);
    std::ranges::sort(row.labels);
    row.labels.erase(std::ranges::unique(row.labels).begin(), row.labels.end());
  }
}

void settle_absences(std::vector<Annotation>& rows) {
  const auto has_label = [](const Annotation& row) { return !row.labels.empty() || !row.label_cell.empty(); };
  std::set<Stretch> unknown, labelled, kept_as_empty;
  for (const Annotation& row : rows) {
    if (row.example.is_unknown) unknown.insert(stretch_of(row.example));
    if (has_label(row)) labelled.insert(stretch_of(row.example));
  }
  std::erase_if(rows, [&](const Annotation& row) {
    const Stretch stretch = stretch_of(row.example);
    if (unknown.contains(stretch)) return !row.example.is_unknown;
    return !has_label(row) && (labelled.contains(stretch) || !kept_as_empty.insert(stretch).second);
  });
}

void drop_repeated_rows(Annotations& data) {
  std::set<std::tuple<Stretch, std::vector<std::string>, bool, std::string, Part>> seen;
  std::erase_if(data.rows, [&](const Annotation& row) {
    if (seen.emplace(stretch_of(row.example), row.labels, row.example.is_unknown, row.fold, row.part).second)
      return false;
    data.findings.counted.add("row(s) repeat an earlier one, and count once", row.origin);
    return true;
  });
}

std::optional<std::string> find_several_labels(const std::vector<Annotation>& rows) {
  std::map<Stretch, const Annotation*> firsts;
  for (const Annotation& row : rows) {
    if (row.labels.empty()) continue;
    if (row.labels.size() > 1)
      return fmt::format("{}: \"{}\" is a list of labels", row.origin, fmt::join(row.labels, ";"));
    const Annotation& first = *firsts.try_emplace(stretch_of(row.example), &row).first->second;
    if (first.labels != row.labels)
      return fmt::format("{}: {} is listed at {} too, with another label", row.origin, row.example.path, first.origin);
  }
  return std::nullopt;
}

}  // namespace sonoflow
