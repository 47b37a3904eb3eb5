// Trained models as nodes of a graph. Their nodes are inlined, as a subgraph's are, with their weights given.
#pragma once

#include "engine/runtime/model.hpp"

namespace sonoflow {

/// Checks a document in which nodes may have the type "model". The reader takes what it leaves open from those.
Graph graph_with_models(FlatDocument document, const Registry& registry);

/// Makes the model's tensors the given weights of the `chosen` nodes of its graph. If any of those score classes, the
/// graph gets the model's labels.
void give_own_weights(Model& model, const NodeSet& chosen);

}  // namespace sonoflow
