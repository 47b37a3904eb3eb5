#include "nodes/kernels/product/layer_weights.hpp"

#include <cmath>

#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/kernels/vector/transpose.hpp"

namespace sonoflow::kernels {

void LayerWeights::fold(const StoredNorm& norm) {
  for (Index i = 0; i < outputs; ++i) {
    const double gain = norm.scale[i] / std::sqrt(norm.variance[i] + batch_norm_epsilon);
    gains[i] = static_cast<float>(gains[i] * gain);
    bias[i] = static_cast<float>((bias[i] - norm.mean[i]) * gain + norm.shift[i]);
  }
}

void LayerWeights::copy_outputs(Index first, Index count, float* out) const {
  const float* rows = values + first;
  Index row_stride = outputs;
  if (order == Order::outputs_first) {
    transpose(values + first * depth, {.size = count, .inner = depth}, out);
    rows = out;
    row_stride = count;
  }
  for (Index row = 0; row < depth; ++row) multiply(rows + row * row_stride, &gains[first], out + row * count, count);
}

}  // namespace sonoflow::kernels
