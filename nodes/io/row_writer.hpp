// What the writers of tables share: cutting results into rows, and choosing their labels.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <sonoflow/node.hpp>
#include <span>

#include "common/posterior.hpp"
#include "nodes/io/file_summary.hpp"

namespace sonoflow::nodes {

struct Row {
  double start, end;
  std::span<const float> values;  // for a decision, each class's score
  Index label = -1;               // -1 for plain values, and for a file in which nothing was found
};

/// A format says how its header and one row look. A row is a clip or, if there is such an axis, a
/// segment or frame; it holds a label, or else all the values.
class RowWriter {
 public:
  RowWriter() = default;
  RowWriter(const RowWriter&) = delete;
  RowWriter& operator=(const RowWriter&) = delete;
  virtual ~RowWriter() = default;

  void write(const Record& record);
  /// A dropped clip has no row.
  void write_dropped(const Record& record);

 protected:
  using Text = fmt::memory_buffer;

  void choice_parameters(Parameters& p);
  void score_parameter(Parameters& p);

  /// Each after a comma, in the fewest digits that keep it; one that is not finite as `missing`, unless that is empty.
  static void append_values(Text& text, std::span<const float> values, std::string_view missing = "");

  /// The heading of a column of plain values.
  std::string value_name(Index column) const;

  virtual void append_header(Text& /*text*/) const {}
  virtual void append_row(Text& text, const Row& row) = 0;

  NumberOr<Index> top{"auto"};
  NumberOr<double> threshold{"auto"};
  bool per_file = false, merge = false, all_scores = false;

  // Of the current file.
  std::string file;
  std::vector<std::string> labels;  // empty for plain values
  Index columns = 0;
  bool is_one_number = false;  // as a regression gives
  Index rows_written = 0;
  double sample_rate = 0;

 private:
  /// Neighbouring rows with the same labels.
  struct Run {
    double start, end;
    std::vector<Index> labels;
    std::vector<double> sums;
    Index count = 0;

    void add(double until, std::span<const float> values);
    std::vector<float> mean() const;
  };

  void begin_file(const Record& record, const Spec& spec);
  void check_threshold(const Spec& spec) const;
  void add_row(Text& text, double start, double end, std::span<const float> values);
  void end_run(Text& text);
  void append_labels(Text& text, Row row, const std::vector<Index>& chosen);
  void close_file(Text& text, const Record& record);
  bool is_filtered_out(std::span<const float> values) const { return filters_values_ && values[0] < least_score_; }
  std::vector<Index> choose(std::span<const float> scores) const;

  std::vector<std::string> column_names_;  // empty if the values have none
  bool has_clips_ = false;                 // that no gate dropped
  bool filters_values_ = false;            // the threshold applies to a row's one value
  bool holds_levels_ = false;
  Index most_labels_ = 1;
  double least_score_ = 0;
  double covered_until_ = 0;  // by the file's rows, in seconds
  std::optional<Run> run_;
  std::optional<Posterior> posterior_;  // with per_file, for probabilities
  std::optional<FileSummary> summary_;  // with per_file, for anything else
};

/// For a cell between tabs: no tab or line break, and no formula.
std::string tab_separated_text(std::string text);

}  // namespace sonoflow::nodes
