// The weights of a convolution or a linear layer, on their way into a kernel's own layout.
#pragma once

#include <sonoflow/spec.hpp>
#include <vector>

namespace sonoflow::kernels {

/// What batch normalisation adds to a variance before taking its root.
inline constexpr double batch_norm_epsilon = 1e-5;

/// A batch normalisation as training left it. Each array has a value for each feature.
struct StoredNorm {
  const float* scale;
  const float* shift;
  const float* mean;
  const float* variance;
};

/// Describes output[o] = gains[o] * (the sum over d of weight[o][d] * input[d]) + bias[o].
/// For a convolution, d runs over [input channel of the group][row][column].
struct LayerWeights {
  enum class Order : std::uint8_t {
    outputs_first,  // [output][depth], as in PyTorch and ONNX
    outputs_last    // [depth][output], as sonoflow trains them
  };

  const float* values;
  Order order;
  Index outputs, depth;
  std::vector<float> gains = std::vector<float>(outputs, 1);
  std::vector<float> bias = std::vector<float>(outputs, 0);

  /// Changes the gains and the bias so that the layer also does the work of a batch normalisation after it.
  void fold(const StoredNorm& norm);

  /// Writes the weights of outputs [first, first + count), times their gains, as [depth][count].
  void copy_outputs(Index first, Index count, float* out) const;
};

}  // namespace sonoflow::kernels
