// One table for all points of a sweep.
#pragma once

#include "engine/report/number_scores.hpp"
#include "engine/report/report.hpp"

namespace sonoflow {

class Comparison {
 public:
  /// `names` are those that the sweep varies, other than the seed.
  explicit Comparison(std::vector<std::string> names) : names_(std::move(names)) {}

  /// Points with the same `values` differ in their seed alone. `folder` holds the point's own report.
  void add(const std::vector<std::string>& values, const std::string& folder, const Report& development,
           const std::optional<Report>& test);

  /// comparison.csv and report.html. `command` gives them again.
  std::vector<ReportFile> files(const std::string& title, const std::string& command) const;
  /// Where those files will lie, for checks that come before the work.
  static std::vector<fs::path> paths(const fs::path& folder);
  /// For the terminal.
  std::string table() const;

 private:
  /// One row's scores on one set, for each seed.
  struct Results {
    std::vector<double> lead, constant, effective_count;  // of the figure that suits the data
    std::vector<double> accuracy;
    std::vector<double> map, precision, recall;  // with several labels
    std::vector<double> partial_auc;             // for a detector of anomalies, in place of accuracy
    std::vector<NumberScores> numbers;           // for a regression, in place of all the others

    /// Seeds share their examples, so they do not add to its count.
    Figure mean_figure() const;
    void add(const Figure& figure);
    void add(const Scores& scores);
  };
  struct Row {
    std::vector<std::string> values;
    std::string system;  // empty unless its graph has several
    std::vector<std::string> folders{};
    std::array<Results, 2> sets{};  // development, then test
  };
  struct Column {
    std::string heading;
    std::function<std::string(const Row&)> cell;
  };

  std::size_t set_count() const { return rows_[0].sets[1].lead.empty() && rows_[0].sets[1].numbers.empty() ? 1 : 2; }
  bool is_regression() const { return !rows_[0].sets[0].numbers.empty(); }
  const Row& best_row(std::size_t set) const;
  static double p_value(const Results& best, const Results& other);

  /// What tells the rows apart.
  std::vector<Column> setting_columns() const;
  /// With a header, and with fractions.
  Cells exact_cells() const;
  /// With a header, and with rounded percentages.
  Cells shown_cells() const;
  /// Either of those for a regression. It is in comparison_of_numbers.cpp.
  Cells number_cells(bool exact) const;
  Cells cells(const std::vector<Column>& columns) const;

  std::vector<std::string> names_;
  std::vector<Row> rows_;
  std::string split_;
  std::vector<std::string> remarks_;
  std::array<Measure, 2> measures_{};  // that the rows are ranked by, on each set
};

}  // namespace sonoflow
