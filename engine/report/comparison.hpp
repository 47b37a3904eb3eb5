// One table for all points of a sweep.
#pragma once

#include "engine/report/report.hpp"

namespace sonoflow {

class Comparison {
 public:
  /// `names` are those that the sweep varies, other than the seed.
  explicit Comparison(std::vector<std::string> names) : names_(std::move(names)) {}

  /// Points with the same `values` differ in their seed alone. `folder` holds the point's own report.
  void add(const std::vector<std::string>& values, const std::string& folder, const Report& development,
           const std::optional<Report>& test);

  /// comparison.csv and report.html.
  static std::vector<fs::path> paths(const fs::path& folder);
  /// Also prints the table. `command` gives it again.
  void write(const fs::path& folder, const std::string& title, const std::string& command) const;

 private:
  /// One row's accuracies on one set, for each seed.
  struct Accuracies {
    std::vector<double> plain, balanced;
    std::vector<double> map, f1;  // with several labels
    Index count = 0;              // of files
  };
  struct Row {
    std::vector<std::string> values;
    std::string system;  // empty unless its graph has several
    std::vector<std::string> folders{};
    std::array<Accuracies, 2> sets{};  // development, then test
  };

  /// With a header. Accuracies are fractions if `exact`, and otherwise rounded percentages.
  Cells cells(bool exact) const;
  std::size_t text_columns() const;

  std::vector<std::string> names_;
  std::vector<Row> rows_;
  std::string split_;
  std::vector<std::string> remarks_;
  bool balanced_ = true;
};

}  // namespace sonoflow
