// From the rows of plain values that a file gives to one row for the file.
#pragma once

#include <span>

#include "nodes/kernels/vector/feature_names.hpp"

namespace sonoflow::nodes {

/// Whether some of the values come from a `level`, as their names tell.
bool holds_levels(const Spec& spec);

/// An RMS level is that of the mean energy over time, a peak is the highest, and a rate of zero crossings is the mean
/// over time. Any other value is the mean of the rows.
class FileSummary {
 public:
  /// `features` has the name of each column's feature, or is empty. It fails if `spec` holds levels that have lost
  /// their names.
  FileSummary(const Spec& spec, const kernels::Names& features, Index columns);

  /// `seconds` is the row's time that no earlier row had.
  void add(std::span<const float> values, double seconds);
  bool is_empty() const { return rows_ == 0; }
  std::vector<float> values() const;

  enum class Rule : std::uint8_t { mean_of_rows, mean_over_time, rms, rms_in_decibels, highest };

 private:
  std::vector<Rule> rules_;
  std::vector<double> totals_;
  double seconds_ = 0;
  Index rows_ = 0;
};

}  // namespace sonoflow::nodes
