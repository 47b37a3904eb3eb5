#pragma once

#include "nodes/tensor/map.hpp"

namespace sonoflow::nodes {

struct Relu : NamedMap {
  static constexpr Info info{.name = "relu", .summary = "max(x, 0)."};

  Relu() : NamedMap("relu") {}
};

}  // namespace sonoflow::nodes
