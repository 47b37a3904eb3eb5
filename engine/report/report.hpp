// What `crossval` and `evaluate` leave behind.
#pragma once

#include <boost/json/object.hpp>

#include "engine/data/audit.hpp"
#include "engine/report/filters.hpp"
#include "engine/report/scores.hpp"
#include "engine/support/print_table.hpp"
#include "engine/training/history.hpp"

namespace sonoflow {

struct SystemResult {
  std::string name;
  std::vector<Prediction> predictions{};  // for each held-out file of each fold
};

struct Report {
  std::string title;
  std::string split;  // how the data was divided, in words
  std::vector<std::string> labels;
  Audit audit{};
  std::vector<SystemResult> systems{};  // branches and their fusions; the last is the graph's decision
  std::vector<std::string> folds{};
  std::vector<History> histories{};   // for each fold
  std::vector<FilterPlot> filters{};  // of the first fold
  Cells nodes{};
  std::string graph{};    // resolved TOML
  std::string command{};  // that gives this result again
  std::optional<std::uint64_t> seed{};
  bool finds_anomalies = false;  // each prediction is then one score

  bool is_regression() const { return systems.back().predictions.at(0).example.number.has_value(); }
  bool has_times() const;

  /// This and what follows are for a classifier.
  Scores scores() const { return {systems.back().predictions, labels}; }
  /// With semicolons between.
  std::string names_of(const std::vector<int>& chosen) const;
  /// These carry their names in `all`. The first is empty unless there are several systems.
  std::vector<Scores> by_system() const;
  std::vector<Scores> by_fold() const;
};

/// A file for the caller to write into a folder of results.
struct ReportFile {
  std::string name, bytes;
};

/// metrics.json, predictions.csv and report.html.
std::vector<ReportFile> report_files(const Report& report);
/// Where those files will lie, for checks that come before the work.
std::vector<fs::path> report_paths(const fs::path& folder);

/// One line of a summary: the model's score beside a constant answer's.
struct SummaryRow {
  std::string name;
  double value = 0, constant = 0;
  std::string details{};
};

/// The figure that suits the data comes first.
std::vector<SummaryRow> summary_rows(const Scores& scores);
/// A sentence that says that the model is no better than a constant answer; empty if it is better.
std::string verdict(const Scores& scores);
/// That sentence. A model that `leads` scores better, but by no more than chance explains.
std::string no_better_than_constant(bool leads);
/// The figure that the report leads with, in one line.
std::string headline(const Report& report);
/// A short table for the terminal. `prefix` goes before each row's name.
std::string score_table(const Report& report, const std::string& prefix = "");

/// For the terminal. Each row has a name, the model's score, a constant answer's, and details.
std::string table_with_verdict(Cells rows, const std::string& prefix, const std::string& verdict);

std::string metrics_json(const Report& report);
boost::json::object headline_json(Measure measure, const Figure& figure);
/// The text of metrics.json: `metrics`, followed by how the data was divided, the systems and the folds.
std::string finished_metrics(boost::json::object metrics, const Report& report, const boost::json::array& systems,
                             const boost::json::array& folds);
std::string to_html(const Report& report);
/// Paragraphs with the `verdict`, unless it is empty, and with what was scored.
std::string circumstances_html(const Report& report, const std::string& verdict);
/// A list of what the audit found; it may be empty.
std::string remarks_html(const Report& report);
/// A section on each branch's loss and held-out accuracy, and one on learned filters; either may be empty.
std::string training_html(const Report& report);

}  // namespace sonoflow
