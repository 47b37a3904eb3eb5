// Starting from a trained model rather than from random weights.
#pragma once

#include "engine/runtime/model.hpp"

namespace sonoflow {

/// Settles the reader's "auto" as the model has it, and holds nodes to its networks and pretrained weights:
/// its own weights suit only those features.
void adopt_front(Graph& graph, const Model& model);

/// Replaces `weights` by the model's, for the nodes that it has by the same name, and gives those.
/// Nodes that score the classes keep their random start unless the labels are the same, and those that are
/// fitted to the targets are fitted again.
NodeSet adopt_weights(const Network& network, const std::vector<std::string>& labels, const Model& model,
                      NetworkWeights& weights);

}  // namespace sonoflow
