#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sonoflow/host.hpp>
#include <sonoflow/tensor.hpp>

#include "nodes/kernels/pointwise.hpp"

namespace sonoflow::kernels {

/// Log-probabilities from rows of scores; `rows.inner` is 1. `out` may be `scores`.
inline void log_softmax(Host host, const float* scores, Extents rows, float* out) {
  for (Index row = 0; row < rows.total(); row += rows.size) {
    const float largest = *std::max_element(scores + row, scores + row + rows.size);
    for (Index i = row; i < row + rows.size; ++i) out[i] = scores[i] - largest;
  }
  const auto powers = host.scratch(rows.total());
  exponential(out, powers.get(), rows.total());
  for (Index row = 0; row < rows.total(); row += rows.size) {
    const float log_sum = std::log(std::accumulate(&powers[row], &powers[row] + rows.size, 0.0F));
    for (Index i = row; i < row + rows.size; ++i) out[i] -= log_sum;
  }
}

}  // namespace sonoflow::kernels
