// Which of a graph's tensors a run writes, and with which writers.
#pragma once

#include "engine/run/run.hpp"
#include "engine/runtime/model.hpp"

namespace sonoflow {

struct ChosenOutput {
  std::string name;  // of the writer, named output or node that chose it; may be empty if it is the only one
  Link link;
  GraphNode writer;
  bool is_graphs_writer = false;  // rather than one for a format
};

/// In the order of their names, so that two processes lock the same outputs in the same order.
std::vector<ChosenOutput> choose_outputs(const RunOptions& options, const Model& model, const Registry& registry);

/// "csv" for the writer write_csv; empty for a node that --format cannot name.
std::string format_of(const NodeType& type);

}  // namespace sonoflow
