#pragma once

#include "nodes/tensor/map.hpp"

namespace sonoflow::nodes {

struct Sigmoid : NamedMap {
  static constexpr Info info{.name = "sigmoid",
                             .summary =
                                 "1 / (1 + exp(-x)). It turns scores of [..., class] into each class's own "
                                 "probability, for sounds that may overlap."};

  Sigmoid() : NamedMap("sigmoid") {}
};

}  // namespace sonoflow::nodes
