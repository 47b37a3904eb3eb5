// Nodes by their type and settings, for the engine's harness.
#pragma once

#include "engine/check/harness.hpp"
#include "tests/nodes/cases.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {

using check::NodeUnderTest;
using check::to_doubles;

/// `settings` is the inside of a TOML inline table.
inline GraphNode make_node(const std::string& type, const std::string& settings) {
  const NodeType* found = registry().find(type);
  REQUIRE(found != nullptr);
  return {type, "test", found,
          check_settings(found->declared(), parse_toml("node = {" + settings + "}", "test")["node"], type)};
}

inline check::Trial trial(const std::string& type, const std::string& settings, const std::vector<Spec>& inputs) {
  return {make_node(type, settings), inputs, case_classes, true};
}

}  // namespace sonoflow::testing
