#pragma once

#include "nodes/tensor/map.hpp"

namespace sonoflow::nodes {

struct Identity : NamedMap {
  static constexpr Info info{.name = "identity",
                             .summary = "Passes its input on. A variant uses it to take a node out."};

  Identity() : NamedMap("none") {}
};

}  // namespace sonoflow::nodes
