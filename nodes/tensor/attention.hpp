#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/product/linear.hpp"

namespace sonoflow::nodes {

struct Attention {
  static constexpr Info info{
      .name = "attention",
      .summary =
          "Multi-head self-attention over the frames of [..., time, feature], with its four linear layers. Every frame "
          "sees all others. The keys have no bias, which would change nothing."};

  Index heads = 4;

  void parameters(Parameters& p) { p.add("heads", heads, "They share the features evenly.").range(1, 1024); }

  void prepare(Setup& setup);
  void initialize(Weights weights, Random& random) const;
  void forward(const Call& call) const;
  void backward(const Call& call) const;

 private:
  kernels::Linear layer_{};  // the shape of each of the four
};

}  // namespace sonoflow::nodes
