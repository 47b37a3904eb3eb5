#include "engine/data/event_times.hpp"

namespace sonoflow {
namespace {

/// A second is a slip of the hand. In a long recording, it may be most of a detector's last window of 3 s.
double allowed_overrun(double duration) { return std::clamp(duration / 10, 1.0, 3.0); }

}  // namespace

void fit_times(Dataset& dataset, const std::vector<Recording>& files) {
  constexpr double rounding = 0.011;  // tables often give hundredths
  for (std::size_t row = 0; row < files.size(); ++row) {
    Example& example = dataset.examples[row];
    if (!example.span) continue;
    Span& span = *example.span;
    if (std::exchange(span.in_samples, false)) {
      span.start /= static_cast<double>(files[row].media.rate);
      span.end /= static_cast<double>(files[row].media.rate);
    }
    const double duration = files[row].file_seconds;
    const double overrun = (span.runs_on ? span.start : span.end) - duration;
    if (overrun > allowed_overrun(duration)) {
      throw Error(fmt::format(
          "{}: ends at {} s, but {} has only {:.3f} s. If the times are not in seconds, give --time-unit; if they are "
          "not positions in the files, --ignore-times gives each label to its whole file",
          span.origin, span.end, files[row].path, duration));
    }
    if (span.start > duration || (span.start == duration && span.end > duration) || span.end < 0) {
      dataset.findings.doubts.add("stretch(es) lie just outside their file, and are passed over", span.origin);
      example.is_unknown = true;
      example.labels.clear();
    } else if (span.end > duration + rounding || span.start < -rounding) {
      dataset.findings.doubts.add("stretch(es) run a little past their file, and are cut", span.origin);
    } else if (span.start >= 0) {
      continue;
    }
    span.start = std::clamp(span.start, 0.0, duration);
    span.end = std::clamp(span.end, 0.0, duration);
  }
}

Coverage coverage_of(const Dataset& dataset, const std::vector<Recording>& files) {
  std::map<std::string, Rows> by_file;
  for (int row = 0; row < std::ssize(files); ++row) by_file[files[row].path].push_back(row);
  Coverage coverage;
  for (auto& [path, rows] : by_file) {
    const double duration = files[rows[0]].file_seconds;
    const auto span_of = [&](int row) {
      return dataset.examples[row].span.value_or(Span{.start = 0, .end = duration});
    };
    std::ranges::stable_sort(rows, {}, [&](int row) { return span_of(row).start; });
    double reach = 0;
    const Example* reaching = nullptr;
    for (const int row : rows) {
      const Example& example = dataset.examples[row];
      if (example.labels.empty() && !example.is_unknown) continue;
      const Span span = span_of(row);
      coverage.unmarked += std::max(span.start - reach, 0.0);
      if (reaching != nullptr && !reaching->is_unknown && !example.is_unknown && reaching->labels != example.labels)
        coverage.overlapping += std::max(std::min(span.end, reach) - span.start, 0.0);
      if (span.end > reach) reaching = &example;
      reach = std::max(reach, span.end);
    }
    coverage.unmarked += std::max(duration - reach, 0.0);
    coverage.total += duration;
  }
  return coverage;
}

}  // namespace sonoflow
