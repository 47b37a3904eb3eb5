// Element-by-element loops. An output may be the same array as an input.
#pragma once

#include <sonoflow/spec.hpp>

namespace sonoflow::kernels {

/// out = a * b
void multiply(const float* a, const float* b, float* out, Index count);

/// sum += a * b
void add_product(const float* a, const float* b, float* sum, Index count);

/// sum += factor * x
void add_scaled(const float* x, float factor, float* sum, Index count);

/// sum += factor * each of `rows` rows of x
void add_rows(const float* x, Index rows, Index width, float factor, float* sum);

/// out = values where gate > 0, else 0. It is both ReLU and its gradient.
void pass_positive(const float* gate, const float* values, float* out, Index count);

void exponential(const float* x, float* out, Index count);

/// Rounds to the nearest bfloat16.
void to_bf16(const float* x, std::uint16_t* out, Index count);

/// factor * ln(max(x + offset, floor)), for a floor that is a positive normal number.
struct Logarithm {
  float floor;
  float offset = 0;
  float factor = 1;

  void apply(const float* x, float* out, Index count) const;
  void gradient(const float* x, const float* output_gradient, float* out, Index count) const;
};

/// Zeroes a share `rate` of the values and scales the rest to keep the mean. The choice depends on
/// the key and the position alone, so the same call gives the gradient.
void dropout(const float* x, float* out, Index count, double rate, std::uint64_t key);

}  // namespace sonoflow::kernels
