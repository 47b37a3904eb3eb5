// Functions of one value, such as activations. An output may be the same array as an input. NaN stays NaN.
#pragma once

#include <limits>
#include <sonoflow/spec.hpp>

namespace sonoflow::kernels {

enum class Function : std::uint8_t {
  none,
  relu,
  leaky_relu,
  gelu,  // x Phi(x), within 2e-7 |x|
  silu,
  sigmoid,
  tanh,
  softplus,
  abs,
  square,
  sqrt,
  cbrt,
  exp,
  log,  // values below the smallest normal float count as that
  reciprocal,
  power
};

inline constexpr double usual_leak = 0.01;

/// Where a root's slope is infinite, at 0, its gradient is 0.
struct Curve {
  Function function = Function::none;
  float leak = static_cast<float>(usual_leak);  // the slope of leaky_relu below 0; not negative
  float exponent = 1;                           // of power

  void apply(const float* x, float* out, Index count) const;

  /// Whether `gradient` reads the curve's input. If not, it reads the output, and the input need not be kept.
  bool gradient_reads_input() const;
  void gradient(const float* input_or_output, const float* output_gradient, float* out, Index count) const;
};

inline void sigmoid(const float* x, float* out, Index count) { Curve{Function::sigmoid}.apply(x, out, count); }

/// out = x * scale + offset
void scale_and_shift(const float* x, float scale, float offset, float* out, Index count);

struct Limits {
  float lowest = -std::numeric_limits<float>::infinity();
  float highest = std::numeric_limits<float>::infinity();

  bool operator==(const Limits&) const = default;

  void clamp(float* values, Index count) const;
  /// Zeroes the gradient where the clamped value lies at a limit.
  void stop_gradient(const float* clamped, float* gradient, Index count) const;
};

}  // namespace sonoflow::kernels
