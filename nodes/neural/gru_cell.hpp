// The element-wise parts of one GRU step for one clip, with the reset before the recurrent product:
//   u = sigmoid(.)   r = sigmoid(.)   c = tanh(. + U (r h))   h' = u h + (1 - u) c
#pragma once

#include <sonoflow/spec.hpp>

namespace sonoflow::kernels {

/// `gates` is [u, r, c][units]: the sums on the way in, and the activations on the way out.
struct GruCell {
  Index units;
  float* gates;
  const float* previous;  // h

  /// Activates u and r, and writes r h.
  void open_gates(float* reset_state) const;
  /// Activates c, and writes h'.
  void update(float* next) const;

  /// `state` goes from the gradient of h' to part of that of h. Writes the gradients of u's and c's sums.
  void update_gradient(float* state, float* gate_gradients) const;
  /// Given the gradient of r h, adds its part to `state` and writes the gradient of r's sum.
  void reset_gradient(const float* reset_state, float* state, float* gate_gradients) const;
};

}  // namespace sonoflow::kernels
