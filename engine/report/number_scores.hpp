// How far a regression's numbers lie from the true ones.
#pragma once

#include "engine/report/scores.hpp"

namespace sonoflow {

/// Errors are in the data's unit.
struct NumberScores {
  /// There must be at least one prediction.
  explicit NumberScores(const std::vector<Prediction>& predictions);

  Index count = 0;
  double mae = 0, rmse = 0;
  /// Pearson's. None if the true or the predicted numbers are all the same.
  std::optional<double> correlation;
  /// The least that one and the same answer gets: the true numbers' median for MAE, and their mean for RMSE.
  double constant_mae = 0, constant_rmse = 0;
  /// The standard error of `mae`, if the examples are independent.
  double mae_error = 0;
  /// By more than chance explains: the 95 % interval of the lead over the constant answer lies above 0.
  bool beats_constant = false;

  /// Of `mae`, at 95 %, by Student's t.
  std::pair<double, double> interval() const;
};

/// With as many digits as an error needs.
std::string rounded(double number);

}  // namespace sonoflow
