#pragma once

#include <sonoflow/node.hpp>

namespace sonoflow::nodes {

struct Identity {
  static constexpr Info info{.name = "identity",
                             .summary = "Passes its input on. A variant uses it to take a node out."};

  static void prepare(Setup& setup) {
    setup.set_local();
    setup.add_output(setup.input());
  }

  static void forward(const Call& call) { std::copy_n(call.input().data, call.input().size(), call.output().data); }

  static void backward(const Call& call) {
    std::copy_n(call.output_gradient().data, call.input().size(), call.input_gradient().data);
  }
};

}  // namespace sonoflow::nodes
