#pragma once

#include <numbers>

#include "nodes/features/log.hpp"

namespace sonoflow::nodes {

struct Decibels : Log {
  static constexpr Info info{.name = "decibels",
                             .summary = "10 log10(max(x + offset, floor)) of a power, or twice that of a magnitude."};

  void prepare(Setup& setup) {
    const Spec& in = setup.input();
    if (in.quantity != "power" && in.quantity != "magnitude") {
      fail("needs a power or a magnitude, but got ", in.quantity, " values of ", in);
    }
    const float per_decade = in.quantity == "power" ? 10 : 20;
    log_ = {static_cast<float>(floor), static_cast<float>(offset), per_decade * std::numbers::log10e_v<float>};
    setup.set_local();
    setup.add_output({in.axes, "decibels", in.sample_rate});
  }
};

}  // namespace sonoflow::nodes
