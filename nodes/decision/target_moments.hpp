// The mean and spread of the numbers in the training data, for the nodes that are fitted to them.
#pragma once

#include <cmath>
#include <sonoflow/node.hpp>

namespace sonoflow::nodes {

/// Of one column of the targets.
class TargetMoments {
 public:
  /// Makes a node fitted to the targets. Its input must end in an axis with an entry for each of them.
  static void prepare(Setup& setup) {
    const Spec& input = setup.input();
    if (input.axes.empty() || input.axes.back().size != setup.class_count())
      fail("got ", input, " for ", setup.class_count(), " target(s); give the dense before it units = \"classes\"");
    setup.use_targets(SONO_SKIPS_UNKNOWN);
    setup.set_statistic_count(sums_per_column * setup.class_count());
  }

  static void observe(const Call& call, double* sums) {
    for (Index column = 0; column < call.targets().size(); ++column) {
      const double value = call.targets()[column];
      if (std::isnan(value)) continue;
      double* own = &sums[column * sums_per_column];
      own[0] += 1;
      own[1] += value;
      own[2] += value * value;
    }
  }

  TargetMoments(const double* sums, Index column) {
    const double* own = &sums[column * sums_per_column];
    if (own[0] == 0) return;
    mean = own[1] / own[0];
    const double variance = own[2] / own[0] - mean * mean;
    constexpr double rounding = 1e-14;  // the square of a float's precision
    if (variance > rounding * mean * mean) deviation = std::sqrt(variance);
  }

  double mean = 0;
  double deviation = 1;  // stays 1 if all numbers are the same

 private:
  static constexpr Index sums_per_column = 3;  // a count, a sum, and a sum of squares
};

}  // namespace sonoflow::nodes
