// One layer of a frozen network, with its weights laid out for its kernel.
#pragma once

#include <functional>
#include <sonoflow/node.hpp>

#include "nodes/cnn/architecture.hpp"
#include "nodes/kernels/product/precision.hpp"

namespace sonoflow::nodes {

struct Operation {
  /// Maps are [image][row][column][channel]. `residual` is null unless the layer adds one.
  std::function<void(Host host, Index images, const float* input, const float* residual, float* output)> run;
  /// Its weights are so large that it should see many images at once.
  bool wants_batch = false;
};

/// Whether a convolution's kernel can do the 2 x 2 max pooling after it on the way.
bool can_absorb(const Layer& layer, const MapShape& input, const Layer& pooling);

/// Takes the layer's weights from those that `setup` has open, and folds its batch norm into them.
Operation make_operation(const Setup& setup, const Layer& layer, const MapShape& input, bool pool,
                         kernels::Precision precision);

}  // namespace sonoflow::nodes
