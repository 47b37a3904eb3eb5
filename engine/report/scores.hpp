// How many predictions are right, and how sure that figure is.
#pragma once

#include <sonoflow/posterior.hpp>

#include "engine/data/dataset.hpp"

namespace sonoflow {

/// Throws a UsageError unless `spec` holds probabilities of `classes` labels. `owner` gave it.
void require_probabilities(const Spec& spec, Index classes, const std::string& owner);

struct Prediction {
  Example example;
  std::string fold;
  Probabilities probabilities{};
  bool several_labels = false;

  std::vector<int> labels() const { return predicted_labels(probabilities, several_labels); }
  bool is_right() const { return labels() == example.labels; }
  /// The probability of its label; with several, that of the decision which it is least sure of.
  float score() const;
};

/// How well one class is found among others that may sound with it.
struct Detection {
  Index present = 0, predicted = 0, found = 0;
  double average_precision = 0;

  double f1() const {
    return 2 * static_cast<double>(found) / static_cast<double>(std::max<Index>(present + predicted, 1));
  }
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
  /// With several labels, these replace `by_class` and `confusion`, and `all` counts exact matches.
  std::vector<Detection> detections;

  /// Over the classes that are present.
  double mean_average_precision() const;
  double macro_f1() const;
  double micro_f1() const;

  /// The mean accuracy of the classes that have files.
  double balanced_accuracy() const;
  bool is_balanced() const;
};

/// The one-tailed p-value of a z-test that `best` exceeds `other`, both accuracies on `count` files.
double z_test(double best, double other, Index count);

}  // namespace sonoflow
