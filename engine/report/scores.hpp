// How many predictions are right, and how sure that figure is.
#pragma once

#include <map>

#include "common/posterior.hpp"
#include "engine/data/dataset.hpp"

namespace sonoflow {

/// Throws a UsageError unless `spec`, which the graph's `node` gives, holds probabilities of `classes` labels or, in a
/// regression, numbers.
void require_answers(const Graph& graph, int node, const Spec& spec, Index classes);

struct Prediction {
  Example example;
  std::string fold;
  Probabilities probabilities{};
  bool several_labels = false;

  std::vector<int> labels() const { return predicted_labels(probabilities, several_labels); }
  bool is_right() const { return labels() == example.labels; }
  /// The probability of its label; with several, that of the decision which it is least sure of.
  float score() const;

  /// Its file and any times, for people.
  std::string place() const;
  /// Its start and end for a table, each after a comma; empty cells if it has none.
  std::string time_cells() const;
};

/// How well one class is found among others that may sound with it.
struct Detection {
  Index present = 0, predicted = 0, found = 0;
  double average_precision = 0;

  /// Each is 0 where it would divide by 0.
  double precision() const;
  double recall() const;
  double f1() const;
};

/// Wilson's 95 % interval of a share of `count` independent trials.
std::pair<double, double> wilson_interval(double share, double count);

struct Tally {
  std::string name;
  Index correct = 0, count = 0;

  double accuracy() const { return static_cast<double>(correct) / static_cast<double>(count); }
  std::pair<double, double> interval() const { return wilson_interval(accuracy(), static_cast<double>(count)); }
};

/// A score, beside the best that one and the same answer to every example gets.
struct Figure {
  double value = 0, constant = 0;
  /// How many independent trials would make a share as uncertain as `value` is.
  double effective_count = 0;

  std::pair<double, double> interval() const { return wilson_interval(value, effective_count); }
  /// By more than chance explains: the whole interval lies above the constant answer's score.
  bool beats_constant() const { return interval().first > constant; }
};

enum class Measure : std::uint8_t { accuracy, balanced_accuracy, macro_f1, auc };

/// For people, and as metrics.json spells it.
std::string name_of(Measure measure);
std::string key_of(Measure measure);

struct Scores {
  Scores(const std::vector<const Prediction*>& predictions, const std::vector<std::string>& labels);
  Scores(const std::vector<Prediction>& predictions, const std::vector<std::string>& labels);

  Tally all;
  /// How many examples have the most common label, or set of labels.
  Index most_common_count = 0;
  std::vector<Tally> by_class;
  /// Counts by true and predicted label, of the pairs that occur.
  std::map<std::pair<int, int>, Index> confusion;
  /// With several labels, these replace `by_class` and `confusion`, and `all` counts exact matches.
  std::vector<Detection> detections;

  /// The measure that the sizes of the classes cannot flatter: F1 with several labels, balanced accuracy
  /// if the classes differ in size, and otherwise accuracy.
  Measure suited_measure() const;
  Figure figure(Measure measure) const;
  Figure headline() const { return figure(suited_measure()); }

  /// The mean accuracy of the classes that have files.
  double balanced_accuracy() const { return figure(Measure::balanced_accuracy).value; }

  /// Means over the classes that are present.
  double mean_average_precision() const;
  double macro_precision() const;
  double macro_recall() const;
  double macro_f1() const;
  /// The share of examples that have a class: a constant answer's precision, and its average precision.
  double mean_prevalence() const;

  /// The counts of all classes together, for micro-averages.
  Detection pooled() const;
  double constant_micro_f1() const;
};

/// The one-tailed p-value of a z-test that `best` exceeds `other`, both shares of `count` trials.
double z_test(double best, double other, double count);

}  // namespace sonoflow
