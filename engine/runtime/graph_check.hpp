// What every command asks of a graph: that its losses and decision agree, and that each --set takes effect.
#pragma once

#include "engine/runtime/model.hpp"

namespace sonoflow {

/// What a command does with a graph. `check` stands for either.
enum class Use : std::uint8_t { training, inference, either };

/// Throws a UsageError if the graph fails in a way that shows before it is prepared.
void check_graph(const Graph& graph, Use use);

/// All that, and what shows in its prepared nodes, which need not be loaded. Nodes that are not prepared do not run.
void check_graph(const Network& network, Use use);

/// Warns of each setting in `graph` that gives the weights of `model` other features than they were trained on.
void warn_of_other_features(const Graph& graph, const Model& model);

/// For a command in which gates let every clip through.
void warn_of_open_gates(const Graph& graph);

}  // namespace sonoflow
