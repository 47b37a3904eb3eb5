#include "engine/data/examples.hpp"

#include <cmath>
#include <set>

#include "engine/data/audit.hpp"

namespace sonoflow {
namespace {

double seconds_of(const Recording& recording) {
  return static_cast<double>(recording.media.length) / static_cast<double>(recording.media.rate);
}

void check_times(const Dataset& dataset, const std::vector<Recording>& files) {
  constexpr double rounding = 0.011;  // tables often give hundredths
  for (std::size_t row = 0; row < files.size(); ++row) {
    const std::optional<Span>& span = dataset.examples[row].span;
    if (!span) continue;
    if (span->end > seconds_of(files[row]) + rounding) {
      throw Error(
          "{}: ends at {} s, but {} has only {:.3f} s; if those times are not positions in the files, pass "
          "--ignore-times",
          span->origin, span->end, files[row].path, seconds_of(files[row]));
    }
    if (!dataset.several_labels && span->end == span->start) throw Error("{}: has no length", span->origin);
  }
}

double window_seconds(const Dataset& dataset, const Recording& file) {
  if (!file.is_whole()) return static_cast<double>(file.layout.clip_length) / static_cast<double>(file.layout.rate);
  std::vector<double> lengths{0};
  for (const Example& example : dataset.examples) {
    if (example.span) lengths.push_back(example.span->end - example.span->start);
  }
  std::ranges::sort(lengths);
  return std::clamp(std::ceil(lengths[ceil_div(std::ssize(lengths) * 9, 10) - 1]), 1.0, 10.0);
}

/// One file's examples, from its rows. An event counts if it fills half of a window, or if half of it lies there.
std::vector<Example> windows_of(const Dataset& dataset, const Rows& rows, double duration, double window) {
  const Index count = window > 0 ? std::max<Index>(std::llround(std::ceil(duration / window - 1e-3)), 1) : 1;
  std::vector<Example> windows(count, {dataset.examples[rows[0]].path, {}, dataset.examples[rows[0]].group});
  const auto start_of = [&](Index i) {
    return std::max(std::min(static_cast<double>(i) * window, duration - window), 0.0);
  };
  for (const int row : rows) {
    const Example& example = dataset.examples[row];
    const Span event = example.span.value_or(Span{0, duration});
    const Index first = window > 0 ? std::max<Index>(std::llround(event.start / window) - 2, 0) : 0;
    for (Index i = first; i < count && start_of(i) <= event.end; ++i) {
      const double overlap = std::min(event.end, start_of(i) + window) - std::max(event.start, start_of(i));
      if (window == 0 || overlap >= std::min({event.end - event.start, window, duration}) / 2 - 1e-9)
        windows[i].labels.insert(windows[i].labels.end(), example.labels.begin(), example.labels.end());
    }
  }
  for (Index i = 0; i < count; ++i) {
    const std::set<int> labels(windows[i].labels.begin(), windows[i].labels.end());
    windows[i].labels.assign(labels.begin(), labels.end());
    if (window > 0) windows[i].span = {start_of(i), std::min(start_of(i) + window, duration)};
  }
  return windows;
}

/// Replaces the rows of each file by its windows, or by one example.
void join_rows(Dataset& dataset, std::vector<Recording>& files, double& window) {
  const bool has_times =
      std::ranges::any_of(dataset.examples, [](const Example& each) { return each.span.has_value(); });
  window = !has_times ? 0 : window > 0 ? window : window_seconds(dataset, files[0]);
  std::map<std::string, Rows> by_file;
  for (const int row : dataset.development_rows()) by_file[dataset.examples[row].path].push_back(row);
  std::vector<Example> examples;
  std::vector<Recording> own_files;
  std::vector<Rows> successors(files.size());
  for (const int row : dataset.development_rows()) {
    const Rows& rows = by_file[dataset.examples[row].path];
    if (row != rows[0]) continue;
    for (const Example& example : windows_of(dataset, rows, seconds_of(files[row]), window)) {
      successors[row].push_back(static_cast<int>(examples.size()));
      examples.push_back(example);
      own_files.push_back(files[row]);
    }
  }
  for (Split& fold : dataset.folds) {
    for (Rows* side : {&fold.training, &fold.held_out}) {
      std::set<int> firsts;
      for (const int row : *side) firsts.insert(by_file[dataset.examples[row].path][0]);
      side->clear();
      for (const int row : firsts) side->insert(side->end(), successors[row].begin(), successors[row].end());
    }
  }
  dataset.examples = std::move(examples);
  files = std::move(own_files);
}

}  // namespace

ProbedDataset probe_examples(Dataset dataset, const Reader& reader, double window) {
  std::vector<Recording> recordings = probe_all(dataset, reader);
  check_times(dataset, recordings);
  if (dataset.several_labels) join_rows(dataset, recordings, window);
  for (std::size_t row = 0; row < recordings.size(); ++row) {
    const std::optional<Span>& span = dataset.examples[row].span;
    if (!span) continue;
    recordings[row].stretch = {span->start, span->end};
    recordings[row] = reader.replan(recordings[row]);
  }
  return {std::move(dataset), std::move(recordings), window};
}

}  // namespace sonoflow
