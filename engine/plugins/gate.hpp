// What a node type offers of <sonoflow/extensions/gate.h>.
#pragma once

#include <sonoflow/extensions/gate.h>

#include "engine/plugins/registry.hpp"

namespace sonoflow {

/// Functions that the type does not have are null.
inline sono_gate gate_functions_of(const NodeType& type) {
  const auto* table = type.find_extension<sono_gate>(SONO_GATE);
  return table != nullptr ? *table : sono_gate{};
}

inline bool drops_clips(const NodeType& type) { return gate_functions_of(type).keeps_clip != nullptr; }

}  // namespace sonoflow
