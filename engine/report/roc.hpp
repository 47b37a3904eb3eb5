// How well scores rank anomalies above normal sound.
#pragma once

#include "engine/report/scores.hpp"

namespace sonoflow {

/// The rate of false alarms up to which the partial AUC counts, as in DCASE's Task 2.
inline constexpr double partial_auc_limit = 0.1;

struct Roc {
  /// Each prediction has one score, and one of `anomaly_labels`.
  explicit Roc(const std::vector<Prediction>& predictions);

  Index anomalies = 0, normals = 0;
  /// The shares of normal examples and of anomalies that each threshold flags, from (0, 0) to (1, 1).
  std::vector<std::pair<double, double>> points;

  /// The rest needs examples of both kinds.
  bool is_defined() const { return anomalies > 0 && normals > 0; }
  /// scikit-learn's `roc_auc_score` with `max_fpr = limit`, so chance scores 0.5 at any limit.
  double auc(double limit = 1) const;
  /// The AUC is no more uncertain than a share of as many trials as the rarer kind has examples (Birnbaum 1957).
  Figure figure() const;
};

}  // namespace sonoflow
