// A product's last digits depend on its number of rows. So outside training and calibration each clip has products of
// its own, and gives the same bits in any batch.
#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/product/linear.hpp"

namespace sonoflow::nodes {

/// Into how many equal parts a call's products must be cut.
inline Index separate_parts(const Call& call) {
  return call.training() || call.calibration_batch() > 0 ? 1 : call.input().clips;
}

/// Applies a layer to the last axis of the call's input. Its matrix is the node's first weight.
inline void apply_linear(const Call& call, const kernels::Linear& layer, const float* bias, float* output) {
  const Index parts = separate_parts(call);
  const Index rows = call.input().around(-1).outer / parts;
  call.parallel_for(parts, [&](Index part) {
    const Index first = part * rows;
    layer.forward(call, rows, &call.input()[first * layer.inputs], call.weight(0), bias,
                  output + first * layer.outputs);
  });
}

}  // namespace sonoflow::nodes
