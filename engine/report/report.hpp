// What `crossval` and `evaluate` leave behind.
#pragma once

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

  Scores scores() const { return {systems.back().predictions, labels, folds}; }
  /// With semicolons between.
  std::string names_of(const std::vector<int>& chosen) const;
  /// Empty unless there are several.
  std::vector<Tally> by_system() const;
};

/// metrics.json, predictions.csv and report.html.
std::vector<fs::path> report_paths(const fs::path& folder);
void write_report(const Report& report, const fs::path& folder);
/// A short table for the terminal, whose last line is called `total`.
void print_report(const Report& report, const std::string& total = "accuracy");

std::string to_html(const Report& report);
/// A section on each branch's loss and held-out accuracy, and one on learned filters; either may be empty.
std::string training_html(const Report& report);

}  // namespace sonoflow
