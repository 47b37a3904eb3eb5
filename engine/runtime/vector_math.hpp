// The engine's few loops over whole tensors.
#pragma once

#include <algorithm>

#include "engine/support/threads.hpp"

namespace sonoflow {

inline constexpr Index chunk_size = 8192;

/// Calls body(first, count) for the chunks of [0, size), in parallel.
template <class Body>
void for_each_chunk(Index size, const Body& body) {
  parallel_for(ceil_div(size, chunk_size),
               [&](Index i) { body(i * chunk_size, std::min(chunk_size, size - i * chunk_size)); });
}

void add(const float* values, float* sum, Index count);
double sum_of_squares(const float* values, Index count);

/// What Adam and RMSProp have in common:
///   g = gradient * gradient_scale;  m += (1 - mean_decay) (g - m);  v += (1 - square_decay) (g^2 - v)
///   weight -= rate * m / (sqrt(v + inner_epsilon) + outer_epsilon);  gradient = 0
struct AdaptiveStep {
  float gradient_scale, mean_decay, square_decay, rate, inner_epsilon, outer_epsilon;

  void apply(float* gradient, float* mean, float* square, float* weight, Index count) const;
};

}  // namespace sonoflow
