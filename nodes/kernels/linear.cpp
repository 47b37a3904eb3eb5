#include "nodes/kernels/linear.hpp"

#include "nodes/kernels/matmul.hpp"
#include "nodes/kernels/pointwise.hpp"

namespace sonoflow::kernels {
namespace {

constexpr Index rows_per_piece = 96;
constexpr Index inputs_per_piece = 32;

}  // namespace

void Linear::forward(Host host, Index rows, const float* x, const float* weights, const float* bias, float* y) const {
  host.parallel_pieces(rows, rows_per_piece, [&](Index first, Index count) {
    Matmul{count, outputs, inputs}.assign({x + first * inputs, inputs}, {weights, outputs}, y + first * outputs,
                                          outputs);
    for (Index row = first; row < first + count; ++row) add_scaled(bias, 1, y + row * outputs, outputs);
  });
}

void Linear::backward(Host host, Index rows, const float* x, const float* weights, const float* y_gradient,
                      Gradients gradients) const {
  // A piece of the weights' gradient takes in all rows, so no partial sums are left to add.
  const Index weight_pieces = gradients.weights != nullptr ? ceil_div(inputs, inputs_per_piece) : 0;
  const Index row_pieces = gradients.input != nullptr ? ceil_div(rows, rows_per_piece) : 0;
  host.parallel_for(weight_pieces + row_pieces + 1, [&](Index piece) {
    if (piece < weight_pieces) {
      const Index first = piece * inputs_per_piece;
      Matmul{std::min(inputs_per_piece, inputs - first), outputs, rows}.add(
          transposed(x + first, inputs), {y_gradient, outputs}, gradients.weights + first * outputs, outputs);
    } else if (piece < weight_pieces + row_pieces) {
      const Index first = (piece - weight_pieces) * rows_per_piece;
      Matmul{std::min(rows_per_piece, rows - first), inputs, outputs}.assign({y_gradient + first * outputs, outputs},
                                                                             transposed(weights, outputs),
                                                                             gradients.input + first * inputs, inputs);
    } else if (gradients.bias != nullptr) {
      for (Index row = 0; row < rows; ++row) add_scaled(y_gradient + row * outputs, 1, gradients.bias, outputs);
    }
  });
}

}  // namespace sonoflow::kernels
