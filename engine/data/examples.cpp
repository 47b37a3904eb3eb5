#include "engine/data/examples.hpp"

#include <cmath>
#include <set>

#include "common/csv.hpp"
#include "engine/data/audit.hpp"
#include "engine/data/cells.hpp"
#include "engine/data/event_times.hpp"
#include "engine/data/summary.hpp"

namespace sonoflow {
namespace {

bool has_times(const std::vector<Example>& examples) {
  return std::ranges::any_of(examples, [](const Example& each) { return each.span.has_value(); });
}

double window_seconds(const Dataset& dataset, const Recording& file) {
  if (!file.is_whole()) return file.seconds(file.full_clip);
  std::vector<double> lengths{0};
  for (const int row : dataset.development_rows()) {
    const Example& example = dataset.examples[row];
    if (example.span && !example.labels.empty()) lengths.push_back(example.span->end - example.span->start);
  }
  std::ranges::sort(lengths);
  return std::clamp(std::ceil(lengths[ceil_div(std::ssize(lengths) * 9, 10) - 1]), 1.0, 10.0);
}

/// Windows start a hop apart, until one reaches the end of the file or no start is left in it.
Index window_count(double duration, double window, double hop) {
  constexpr double negligible_hops = 1e-3;
  const double hops = std::min(1 + (duration - window) / hop, duration / hop);
  return std::max<Index>(std::llround(std::ceil(hops - negligible_hops)), 1);
}

/// One file's examples, from its rows. An event counts if it fills half of a window, or if half of it lies there.
/// For frame targets any part of it counts, since a window is then given whatever one of its frames has.
/// A window is unknown if an unknown event counts in it, or if it would be background but for a part of one.
std::vector<Example> windows_of(const Dataset& dataset, const Rows& rows, const Recording& file, double window) {
  constexpr double rounding = 1e-9;
  const double duration = file.file_seconds;
  const double hop = file.hop == file.full_clip ? window : file.seconds(file.hop);
  const Index count = window > 0 ? window_count(duration, window, hop) : 1;
  std::vector<Example> windows(count, {dataset.examples[rows[0]].path, {}, dataset.examples[rows[0]].group});
  std::vector<bool> touches_unknown(count);
  const auto start_of = [&](Index i) {
    return std::max(std::min(static_cast<double>(i) * hop, duration - window), 0.0);
  };
  for (const int row : rows) {
    const Example& example = dataset.examples[row];
    const Span event = example.span.value_or(Span{0, duration});
    if (example.is_unknown && event.start == duration) continue;
    const Index first = window > 0 ? std::max<Index>(std::llround((event.start - window) / hop) - 1, 0) : 0;
    for (Index i = first; i < count && start_of(i) <= event.end; ++i) {
      const double overlap = std::min(event.end, start_of(i) + window) - std::max(event.start, start_of(i));
      if (example.is_unknown && overlap > rounding) touches_unknown[i] = true;
      const bool is_marked = example.is_unknown || !example.labels.empty();
      const bool touches = overlap > rounding || (overlap == 0 && event.start == event.end);
      if (window > 0 && is_marked && touches)
        windows[i].events.push_back({event.start, event.end, example.labels, example.is_unknown});
      const bool fills_half = overlap >= std::min({event.end - event.start, window, duration}) / 2 - rounding;
      if (window > 0 && !(dataset.frame_targets ? touches : fills_half)) continue;
      windows[i].labels.insert(windows[i].labels.end(), example.labels.begin(), example.labels.end());
      windows[i].is_unknown = windows[i].is_unknown || example.is_unknown;
    }
  }
  for (Index i = 0; i < count; ++i) {
    const std::set<int> labels(windows[i].labels.begin(), windows[i].labels.end());
    windows[i].labels.assign(labels.begin(), labels.end());
    windows[i].is_unknown = windows[i].is_unknown || (labels.empty() && touches_unknown[i]);
    if (window > 0) windows[i].span = {start_of(i), std::min(start_of(i) + window, duration)};
  }
  return windows;
}

/// Gives a window the label that fills most of it. It is unknown if none of it has a label.
void keep_longest_label(Example& window) {
  const Span span = window.span.value_or(Span());
  std::map<int, double> seconds;
  for (const Event& event : window.events) {
    for (const int label : event.labels)
      seconds[label] += std::min(event.end, span.end) - std::max(event.start, span.start);
  }
  window.labels.clear();
  window.is_unknown = seconds.empty();
  if (!seconds.empty())
    window.labels = {std::ranges::max_element(seconds, {}, [](const auto& entry) { return entry.second; })->first};
}

/// Whether some frames of a window with an unknown sound still have targets.
bool has_known_frames(const Example& window) {
  if (window.events.empty() || !window.span) return false;
  const Span& span = *window.span;
  const auto hides_all = [&](const Event& event) {
    return event.is_unknown && event.start <= span.start && event.end >= span.end;
  };
  return !window.labels.empty() || std::ranges::none_of(window.events, hides_all);
}

/// Rows that make examples together.
struct Replacement {
  Rows rows;
  std::vector<Example> examples;
};

/// The rows of each file make its windows, or one example.
std::vector<Replacement> joined_rows(Dataset& dataset, const std::vector<Recording>& files, double window) {
  const auto first_test_row = std::ssize(files) - dataset.test_count;
  std::vector<Replacement> joined;
  std::map<std::pair<std::string, bool>, std::size_t> positions;
  for (int row = 0; row < std::ssize(files); ++row) {
    const auto [position, is_new] = positions.try_emplace({files[row].path, row >= first_test_row}, joined.size());
    if (is_new) joined.emplace_back();
    joined[position->second].rows.push_back(row);
  }
  for (Replacement& file : joined) {
    // A window that is partly unknown can teach frames, but cannot be scored.
    const bool keeps_unknown =
        dataset.frame_targets && dataset.purpose == Purpose::training && file.rows[0] < first_test_row;
    for (Example& example : windows_of(dataset, file.rows, files[file.rows[0]], window)) {
      if (!dataset.several_labels()) keep_longest_label(example);
      if (example.is_unknown && !dataset.several_labels()) {
        dataset.findings.counted.add("window(s) have no label, and are left out", example.path);
      } else if (example.is_unknown && !(keeps_unknown && has_known_frames(example))) {
        dataset.findings.counted.add("window(s) hold an unknown sound, and are left out", example.path);
      } else {
        file.examples.push_back(example);
      }
    }
  }
  return joined;
}

/// A row is an example if it has a length, and a label or number if the graph takes one.
std::vector<Replacement> single_rows(Dataset& dataset) {
  std::vector<Replacement> kept;
  for (int row = 0; row < std::ssize(dataset.examples); ++row) {
    const Example& example = dataset.examples[row];
    if (example.is_unknown) continue;
    if (example.labels.empty() && !dataset.labels.empty()) {
      dataset.findings.doubts.add("file(s) or stretch(es) have none of the labels, so one label cannot use them",
                                  example.path);
    } else if (example.span && example.span->start == example.span->end) {
      dataset.findings.doubts.add("label(s) mark a point, so one label cannot use them", example.span->origin);
    } else {
      kept.push_back({.rows = {row}, .examples = {example}});
    }
  }
  return kept;
}

void replace_rows(Dataset& dataset, std::vector<Recording>& files, const std::vector<Replacement>& replacements) {
  const auto first_test_row = std::ssize(files) - dataset.test_count;
  std::vector<Example> examples;
  std::vector<Recording> own_files;
  std::vector<std::pair<int, int>> successors(files.size());  // the first and the end
  dataset.test_count = 0;
  for (const Replacement& each : replacements) {
    const auto first = static_cast<int>(examples.size()), count = static_cast<int>(each.examples.size());
    for (const int row : each.rows) successors[row] = {first, first + count};
    examples.insert(examples.end(), each.examples.begin(), each.examples.end());
    own_files.insert(own_files.end(), count, files[each.rows[0]]);
    if (each.rows[0] >= first_test_row) dataset.test_count += count;
  }
  for (Split& fold : dataset.folds) {
    for (Rows* side : {&fold.training, &fold.held_out}) {
      std::set<std::pair<int, int>> ranges;
      for (const int row : *side) ranges.insert(successors[row]);
      side->clear();
      for (const auto& [first, end] : ranges) {
        for (int row = first; row < end; ++row) side->push_back(row);
      }
    }
  }
  std::erase_if(dataset.folds, [](const Split& fold) { return fold.held_out.empty(); });
  dataset.examples = std::move(examples);
  files = std::move(own_files);
}

void note_unmarked_time(Dataset& dataset, const std::vector<Recording>& files) {
  const Coverage coverage = coverage_of(dataset, files);
  if (!coverage.has_gaps()) return;
  dataset.findings.doubts.add(
      "data set has unmarked time, which one label drops",
      fmt::format("{:.1f} of the {:.1f} s of {} ({:.0f} %)", coverage.unmarked, coverage.total, dataset.findings.source,
                  100 * coverage.unmarked / coverage.total),
      "such a model knows no background, and `run` gives every clip a label. compact-cnn learns the background with "
      "--set labels=several");
}

void doubt_constant_classes(Dataset& dataset) {
  const Rows rows = dataset.development_rows();
  std::vector<std::size_t> counts(dataset.labels.size());
  for (const int row : rows) {
    for (const int label : dataset.examples[row].labels) ++counts[label];
  }
  for (std::size_t label = 0; label < counts.size(); ++label) {
    if (counts[label] != rows.size() || rows.empty()) continue;
    dataset.findings.doubts.add("class(es) are on every example, so their absence cannot be learnt",
                                dataset.labels[label]);
  }
}

}  // namespace

ProbedDataset probe_examples(Dataset dataset, const Reader& reader, double window) {
  print_layout(dataset.findings);
  std::vector<Recording> recordings = probe_all(dataset, reader);
  fit_times(dataset, recordings);
  const bool is_timed = has_times(dataset.examples);
  // With one label, a window's unmarked frames have no right answer, so a test takes the marked stretches instead.
  const bool teaches_frames = dataset.has_classes() && dataset.frame_targets && dataset.purpose == Purpose::training;
  const bool has_windows = is_timed && (dataset.several_labels() || teaches_frames);
  if (!has_windows) {
    window = 0;
  } else {
    if (window == 0) window = window_seconds(dataset, recordings[0]);
    dataset.events = dataset.examples;
  }
  if (dataset.targets == TargetKind::one_label && is_timed) note_unmarked_time(dataset, recordings);
  replace_rows(
      dataset, recordings,
      has_windows || dataset.several_labels() ? joined_rows(dataset, recordings, window) : single_rows(dataset));
  if (dataset.several_labels() && !dataset.frame_targets && dataset.purpose == Purpose::training)
    doubt_constant_classes(dataset);
  print_contents(dataset, window);
  if (dataset.development_rows().empty()) throw Error(fmt::format("{}: no example is left", dataset.findings.source));
  for (std::size_t row = 0; row < recordings.size(); ++row) {
    const std::optional<Span>& span = dataset.examples[row].span;
    if (!span) continue;
    recordings[row].stretch = {span->start, span->end};
    recordings[row] = reader.replan(recordings[row]);
  }
  return {std::move(dataset), std::move(recordings), window};
}

std::string example_table(const Dataset& dataset, const Rows& rows, const fs::path& name) {
  std::vector<Example> listed;
  std::set<std::string> files;
  for (const int row : rows) {
    files.insert(dataset.examples[row].path);
    if (dataset.events.empty()) listed.push_back(dataset.examples[row]);
  }
  std::ranges::copy_if(dataset.events, std::back_inserter(listed),
                       [&](const Example& each) { return files.contains(each.path); });
  const bool is_timed = has_times(listed), is_csv = lower_case(name.extension().string()) == ".csv";
  const bool lacks_extension = std::ranges::any_of(files, [](const fs::path& file) { return !file.has_extension(); });
  const char separator = is_csv ? ',' : '\t';
  std::string text;
  if (is_csv || is_timed || lacks_extension)
    text = is_timed ? fmt::format("file{0}label{0}start{0}end\n", separator) : fmt::format("file{}label\n", separator);
  for (const Example& example : listed) {
    std::vector<std::string> labels;
    for (const int label : example.labels) labels.push_back(dataset.labels[label]);
    text += csv_path(fs::absolute(example.path).string()) + separator;
    if (const std::optional<double> number = example.number) {
      text += fmt::to_string(*number);
    } else if (!example.is_unknown) {
      text += csv_text(cell_of_labels(labels));
    }
    if (const std::optional<Span>& span = example.span)
      text += fmt::format("{0}{1}{0}{2}", separator, span->start, span->end);
    if (is_timed && !example.span) text += std::string(2, separator);
    text += '\n';
  }
  return text;
}

}  // namespace sonoflow
