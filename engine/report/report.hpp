// What `crossval` and `evaluate` leave behind.
#pragma once

#include "engine/report/scores.hpp"
#include "engine/support/files.hpp"
#include "engine/training/learner.hpp"

namespace sonoflow {

struct SystemResult {
  std::string name;
  std::vector<Prediction> predictions{};  // for each row of the data
};

struct Report {
  std::string title;
  std::string split;  // how the data was divided, in words
  std::vector<std::string> labels;
  std::vector<SystemResult> systems{};  // branches and their fusions; the last is the graph's decision
  std::vector<std::string> folds{};
  std::vector<std::vector<EpochRecord>> histories{};  // for each fold
  std::string graph{};                                // resolved TOML
  std::optional<std::uint64_t> seed{};

  /// Empty unless there are several.
  std::vector<Tally> by_system() const;
};

/// Made before the work starts, so that a folder that cannot be written shows at once.
class ReportWriter {
 public:
  explicit ReportWriter(const fs::path& folder);

  static std::vector<fs::path> paths(const fs::path& folder);

  /// Also prints a short table.
  void write(const Report& report) const;

 private:
  fs::path folder_;
};

std::string to_html(const Report& report, const Scores& scores);

}  // namespace sonoflow
