// The harness's cases. Each has a naive double-precision reference that shares no code with its node.
#pragma once

#include <functional>
#include <sonoflow/spec.hpp>
#include <string>
#include <vector>

#include "engine/check/node_under_test.hpp"

namespace sonoflow::testing {

using check::Doubles;
using check::Given;

inline constexpr Index case_classes = 5;

struct Case {
  std::string type;
  std::string settings;  // the inside of a TOML inline table
  std::vector<Spec> inputs;
  std::string output;  // as a Spec prints
  std::function<Doubles(const Given&)> reference;
  bool needs_length = false;  // it refuses a length that is not known in advance, or adapts to a known one
  double tolerance = 1e-5;    // as a share of the largest output
  bool draws = false;  // in training; so the reference holds only outside it, and properties_test.cpp covers the rest
};

std::vector<Case> signal_cases();
std::vector<Case> measure_cases();
std::vector<Case> feature_cases();
std::vector<Case> neural_cases();
std::vector<Case> decision_cases();
std::vector<Case> tensor_cases();
std::vector<Case> wavelet_cases();
std::vector<Case> image_cases();
std::vector<Case> recurrent_cases();
std::vector<Case> functional_cases();
std::vector<Case> cnn_cases();
std::vector<Case> convolution_cases();
std::vector<Case> compact_cases();

/// Batch normalisation of [outer][features][inner]. Weights 0 to 3 are the scale, shift, mean and variance.
Doubles normalized(Doubles x, const Given& given, Index features, Index inner, bool relu);

/// Applies `each` to every row of `size` values, and joins the results.
inline Doubles by_rows(const Doubles& x, Index size, const std::function<Doubles(const Doubles&)>& each) {
  Doubles all;
  for (auto row = x.begin(); row != x.end(); row += size) {
    const Doubles part = each({row, row + size});
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

inline auto pointwise(const std::function<double(double)>& function) {
  return [=](const Given& given) {
    return by_rows(given.x(), 1, [&](const Doubles& x) { return Doubles{function(x[0])}; });
  };
}

}  // namespace sonoflow::testing
