// A network's nodes, shapes and cost, as `check` and reports show them.
#pragma once

#include "engine/runtime/model.hpp"
#include "engine/support/print_table.hpp"

namespace sonoflow {

/// With a header and a total. The columns from `first_count_column` on are numbers.
Cells node_table(const Network& network);
inline constexpr std::size_t first_count_column = 4;

/// The whole graph, prepared for a clip of the file that stands in when there is none.
Network assumed_network(const Model& model);
inline constexpr Index assumed_classes = 10;

}  // namespace sonoflow
