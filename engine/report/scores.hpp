// From clips' probabilities to one prediction for each file, and how many are right.
#pragma once

#include <sonoflow/tensor.hpp>
#include <string>
#include <vector>

namespace sonoflow {

/// Throws a UsageError unless `spec` holds probabilities of `classes` labels. `owner` gave it.
void require_probabilities(const Spec& spec, Index classes, const std::string& owner);

/// One file's result: the mean log-posterior of its clips.
struct Prediction {
  std::string file, fold;
  int truth = 0;
  std::vector<double> log_sums{};
  Index count = 0;

  /// Adds rows of [..., class].
  void add(const Spec& spec, Tensor probabilities);
  int label() const;
  /// The probability of that label.
  double score() const;
};

struct Tally {
  std::string name;
  Index correct = 0, count = 0;

  double accuracy() const { return static_cast<double>(correct) / static_cast<double>(count); }
};

struct Scores {
  /// `folds` are in the order to report; empty if there are none.
  Scores(const std::vector<Prediction>& predictions, const std::vector<std::string>& labels,
         const std::vector<std::string>& folds);

  Tally all;
  std::vector<Tally> by_fold, by_class;
  std::vector<std::vector<Index>> confusion;  // [true][predicted]
};

}  // namespace sonoflow
