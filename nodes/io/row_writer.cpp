#include "nodes/io/row_writer.hpp"

#include <fmt/compile.h>

#include <map>

#include "nodes/io/samples.hpp"
#include "nodes/kernels/vector/feature_axes.hpp"
#include "nodes/kernels/vector/feature_names.hpp"

namespace sonoflow::nodes {
namespace {

/// Tables give times to the microsecond.
bool shows_as_earlier(double a, double b) { return std::llround(a * 1e6) < std::llround(b * 1e6); }

/// The position of the axis whose steps become rows; the rank if a clip is one row.
int row_axis_of(const Spec& spec) {
  auto axis = std::ranges::find(spec.axes, any_length, &Axis::size);
  if (axis == spec.axes.end()) axis = std::ranges::find_if(spec.axes, kernels::is_sequence);
  return static_cast<int>(axis - spec.axes.begin());
}

/// The name of each column's feature; empty if the features have none.
kernels::Names features_of_columns(const Spec& spec, Index columns) {
  const kernels::Names features = kernels::feature_names(spec);
  if (features.empty()) return {};
  Index run = 1;  // neighbouring columns of one feature
  for (int axis = spec.position("feature") + 1; axis < spec.rank(); ++axis) {
    if (axis != row_axis_of(spec)) run *= spec.axes[axis].size;
  }
  kernels::Names names;
  for (Index column = 0; column < columns; ++column) names.push_back(features[column / run % std::ssize(features)]);
  return names;
}

/// A name that comes more than once, as for each channel, gets a number.
kernels::Names numbered(kernels::Names names) {
  std::map<std::string, Index> counts, uses;
  for (const std::string& name : names) ++counts[name];
  for (std::string& name : names) {
    if (counts[name] > 1) name = message(name, '_', uses[name]++);
  }
  return names;
}

/// Where the rows of one clip start and end, in seconds of the file.
class RowTimes {
 public:
  /// `axis` is null if the clip is one row.
  RowTimes(const Record& record, const Axis* axis, Index rows, bool are_levels)
      : start_(record.start), end_(record.end), rows_(rows), step_((end_ - start_) / static_cast<double>(rows)) {
    if (axis == nullptr || axis->step <= 0) return;
    step_ = axis->step;
    origin_ = axis->origin;
    // The first and last rows reach to the ends of the clip over what a window usually has beyond its hop. A wider
    // gap was cut away, as by a slice. A level's row must not claim what it may not have measured.
    constexpr double usual_overhang = 3;  // steps
    const double overhang = (are_levels ? 0 : usual_overhang) * step_;
    const double head = origin_, tail = end_ - start_ - origin_ - static_cast<double>(rows) * step_;
    // A segment may be many hops long, which leaves the same gap at both ends, unless the clip ends in filling.
    const bool are_segments = axis->name == "segment" && !are_levels;
    const double head_of_segment = !are_segments ? 0 : shows_as_earlier(tail, 0) ? head : tail;
    const double tail_of_segment = are_segments ? std::max(head, 0.0) : 0;
    const bool lies_in_first_window = head >= end_ - start_;
    reaches_start_ = lies_in_first_window || shows_as_earlier(head, overhang + head_of_segment);
    reaches_end_ = shows_as_earlier(tail, overhang + tail_of_segment);
  }

  /// Which is also the end of the row before. No row reaches beyond the clip.
  double start_of(Index row) const {
    if (row == 0 && reaches_start_) return start_;
    if (row == rows_ && reaches_end_) return end_;
    return std::clamp(start_ + origin_ + static_cast<double>(row) * step_, start_, end_);
  }

  /// Whether the row lies after the end of a file that is shorter than its clip.
  bool is_filling(Index row) const { return start_ + static_cast<double>(row) * step_ > end_; }

 private:
  double start_, end_;
  Index rows_;
  double step_, origin_ = 0;
  bool reaches_start_ = true, reaches_end_ = true;
};

}  // namespace

void RowWriter::choice_parameters(Parameters& p) {
  p.add("top", top, "Labels for each row, the best first; each gets a line. auto: one, or all after a sigmoid.")
      .range(1, 1e6)
      .words("auto");
  p.add("threshold", threshold,
        "Leave out labels, or anomaly scores, below this. auto: 0.5 after a sigmoid, unless top is given; else none.")
      .range(-1e30, 1e30)
      .words("auto");
  p.add("per_file", per_file,
        "One row for a whole file, from its clips' mean log-posterior, or their mean values. Levels give their mean "
        "energy and their highest peak.");
  p.add("merge", merge, "Join neighbouring rows that have the same labels, and average their scores.");
}

void RowWriter::score_parameter(Parameters& p) { p.add("all_scores", all_scores, "Add every class's score."); }

std::string RowWriter::value_name(Index column) const {
  if (!column_names_.empty()) return column_names_[column];
  return is_one_number ? "value" : message("value_", column);
}

void RowWriter::append_values(Text& text, std::span<const float> values, std::string_view missing) {
  constexpr std::size_t longest = 24;
  const std::size_t start = text.size();
  text.resize(start + longest * values.size());
  char* out = text.data() + start;
  for (const float value : values) {
    *out++ = ',';
    out = missing.empty() || std::isfinite(value) ? fmt::format_to(out, FMT_COMPILE("{}"), value)
                                                  : std::ranges::copy(missing, out).out;
  }
  text.resize(out - text.data());
}

void RowWriter::write(const Record& record) {
  Text text;
  if (record.closes_file != SONO_NOT_CLOSING) {
    close_file(text, record);
    return record.emit({text.data(), text.size()});
  }
  const Spec spec = record.described();
  const Tensor values = record.values();
  const int row_axis = row_axis_of(spec);
  const auto sequence = spec.axes.begin() + row_axis;
  const bool stepped = sequence != spec.axes.end();
  const Extents steps = values.around(row_axis);
  if (record.opens_output != 0) begin_file(record, spec);
  has_clips_ = true;
  if (posterior_) return posterior_->add(spec, values);

  const Index all_steps = record.step_count > 0 ? record.step_count : steps.size;
  const RowTimes times(record, stepped ? &*sequence : nullptr, all_steps, holds_levels_);
  std::vector<float> row(columns);
  for (Index i = 0, step = record.first_step; i < steps.size; ++i, ++step) {
    if (per_file && times.is_filling(step)) break;
    // Where clips overlap, the earlier one's frames and segments stand.
    const double start = times.start_of(step), end = times.start_of(step + 1);
    const double new_start = std::max(start, covered_until_);
    if (stepped && !per_file && !shows_as_earlier(new_start, end)) continue;
    covered_until_ = std::max(covered_until_, end);
    for (Index outer = 0; outer < steps.outer; ++outer)
      std::copy_n(&values[(outer * steps.size + i) * steps.inner], steps.inner, &row[outer * steps.inner]);
    if (summary_) {
      summary_->add(row, std::max(end - new_start, 0.0));
    } else {
      add_row(text, stepped ? new_start : start, end, row);
    }
  }
  record.emit({text.data(), text.size()});
}

void RowWriter::write_dropped(const Record& record) {
  if (record.opens_output != 0) begin_file(record, record.described());
  Text text;
  end_run(text);
  record.emit({text.data(), text.size()});
}

void RowWriter::begin_file(const Record& record, const Spec& spec) {
  const Extents steps = record.values().around(row_axis_of(spec));
  file = record.file;
  columns = steps.outer * steps.inner;
  const kernels::Names features = features_of_columns(spec, columns);
  column_names_ = numbered(features);
  holds_levels_ = holds_levels(spec);
  has_clips_ = false;
  sample_rate = spec.sample_rate;
  rows_written = 0;
  covered_until_ = 0;
  run_.reset();
  posterior_.reset();
  summary_.reset();
  is_one_number = holds_numbers(spec) && columns == 1;
  const bool labelled =
      record.labels != nullptr && !holds_numbers(spec) && spec.ends_with({"class"}) && columns == spec.axes.back().size;
  labels.assign(record.labels, record.labels + (labelled ? columns : 0));
  const bool is_anomaly_score = spec.quantity == anomaly_quantity && columns == 1;
  if (is_anomaly_score) column_names_ = {anomaly_quantity};
  filters_values_ = is_anomaly_score && threshold.word.empty();
  if (is_anomaly_score && (top.word.empty() || merge || all_scores))
    fail("top, merge and all_scores need labels; of an anomaly score, threshold keeps the rows that reach it");
  if (!labelled && !is_anomaly_score && (top.word.empty() || threshold.word.empty() || merge || all_scores))
    fail("top, threshold, merge and all_scores need a model's scores, but got ", spec);
  check_threshold(spec);
  const bool several = spec.quantity == presence && !top.word.empty();
  most_labels_ = top.word.empty() ? top.number : several ? columns : 1;
  least_score_ = threshold.word.empty() ? threshold.number : several ? present_from : -HUGE_VAL;
  if (per_file && labelled && holds_probabilities(spec)) posterior_.emplace();
  if (per_file && !posterior_) summary_.emplace(spec, features, columns);
  Text header;
  append_header(header);
  record.emit_header({header.data(), header.size()});
}

void RowWriter::check_threshold(const Spec& spec) const {
  if (!threshold.word.empty() || !holds_probabilities(spec)) return;
  if (spec.quantity == "log_probability" && !per_file) {
    if (threshold.number > 0) fail("threshold is ", threshold.number, ", but log-probabilities are never above 0");
  } else if (threshold.number < 0 || threshold.number > 1) {
    fail("threshold is ", threshold.number, ", but probabilities lie from 0 to 1; 80 % is 0.8");
  }
}

std::vector<Index> RowWriter::choose(std::span<const float> scores) const {
  if (std::isnan(kernels::peak(scores.data(), std::ssize(scores)))) fail("the model's scores are not finite");
  if (most_labels_ == 1) {
    const Index best = std::ranges::find(scores, std::ranges::max(scores)) - scores.begin();
    return scores[best] < least_score_ ? std::vector<Index>() : std::vector{best};
  }
  std::vector<Index> chosen;
  for (Index label = 0; label < std::ssize(scores); ++label) {
    if (scores[label] >= least_score_) chosen.push_back(label);
  }
  const auto last = chosen.begin() + std::min(most_labels_, std::ssize(chosen));
  std::partial_sort(chosen.begin(), last, chosen.end(),
                    [&](Index a, Index b) { return scores[a] != scores[b] ? scores[a] > scores[b] : a < b; });
  chosen.erase(last, chosen.end());

  return chosen;
}

void RowWriter::add_row(Text& text, double start, double end, std::span<const float> values) {
  if (labels.empty()) {
    if (is_filtered_out(values)) return;
    ++rows_written;
    return append_row(text, {start, end, values});
  }
  const std::vector<Index> chosen = choose(values);
  if (!merge) return append_labels(text, {start, end, values}, chosen);
  if (run_ && (start > run_->end + 1e-9 || !std::ranges::is_permutation(chosen, run_->labels))) end_run(text);
  if (!run_) run_ = {start, end, chosen, std::vector<double>(values.size())};
  run_->add(end, values);
}

void RowWriter::end_run(Text& text) {
  if (!run_) return;
  Run run = std::move(*run_);
  run_.reset();
  const std::vector<float> scores = run.mean();
  std::ranges::stable_sort(run.labels, std::greater(), [&](Index label) { return scores[label]; });
  append_labels(text, {run.start, run.end, scores}, run.labels);
}

void RowWriter::append_labels(Text& text, Row row, const std::vector<Index>& chosen) {
  for (const Index label : chosen) {
    ++rows_written;
    row.label = label;
    append_row(text, row);
  }
}

void RowWriter::close_file(Text& text, const Record& record) {
  if (!has_clips_) return;
  const bool complete = record.closes_file == SONO_CLOSES_COMPLETE;
  if (complete && (posterior_ || (summary_ && !summary_->is_empty()))) {
    const std::vector<float> values = summary_ ? summary_->values() : posterior_.value_or(Posterior()).mean();
    if (!is_filtered_out(values))
      append_labels(text, {0, record.end, values}, labels.empty() ? std::vector<Index>{-1} : choose(values));
  }
  end_run(text);
  if (complete && rows_written == 0 && !filters_values_) append_row(text, {0, record.end, {}});
}

void RowWriter::Run::add(double until, std::span<const float> values) {
  end = until;
  std::ranges::transform(sums, values, sums.begin(), std::plus());
  ++count;
}

std::vector<float> RowWriter::Run::mean() const {
  std::vector<float> means;
  for (const double sum : sums) means.push_back(static_cast<float>(sum / static_cast<double>(count)));
  return means;
}

std::string tab_separated_text(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == '\t' || c == '\n' || c == '\r'; }, ' ');
  return text.find_first_of("=+-@\"") == 0 ? '\'' + text : text;
}

}  // namespace sonoflow::nodes
