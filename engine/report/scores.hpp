// How many predictions are right, and how sure that figure is.
#pragma once

#include <sonoflow/posterior.hpp>

namespace sonoflow {

/// Throws a UsageError unless `spec` holds probabilities of `classes` labels. `owner` gave it.
void require_probabilities(const Spec& spec, Index classes, const std::string& owner);

struct Prediction {
  std::string file, fold;
  int truth = 0;
  Probabilities probabilities{};

  int label() const { return best_label(probabilities); }
  float score() const { return probabilities[label()]; }
};

struct Tally {
  std::string name;
  Index correct = 0, count = 0;

  double accuracy() const { return static_cast<double>(correct) / static_cast<double>(count); }
  /// Wilson's 95 % interval, which takes the files to be independent.
  std::pair<double, double> interval() const;
};

struct Scores {
  /// `folds` are in the order to report; empty if there are none.
  Scores(const std::vector<Prediction>& predictions, const std::vector<std::string>& labels,
         const std::vector<std::string>& folds);

  Tally all;
  std::vector<Tally> by_fold, by_class;
  std::vector<std::vector<Index>> confusion;  // [true][predicted]

  /// The mean accuracy of the classes that have files.
  double balanced_accuracy() const;
  bool is_balanced() const;
};

/// The one-tailed p-value of a z-test that `best` exceeds `other`, both accuracies on `count` files.
double z_test(double best, double other, Index count);

}  // namespace sonoflow
