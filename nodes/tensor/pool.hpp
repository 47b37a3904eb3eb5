#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/windows.hpp"

namespace sonoflow::nodes {

struct Pool {
  static constexpr Info info{
      .name = "pool",
      .summary =
          "The maximum or mean of windows along some axes. An axis of n entries keeps n / stride, rounded up. A window "
          "that is longer than its stride reaches out on both sides, and counts only what lies within the axis."};

  std::string over = "time";
  std::string by = "max";
  std::vector<Index> window{2};
  std::vector<Index> stride;
  std::string round = "up";

  void parameters(Parameters& p) {
    constexpr double longest = 1 << 24;
    p.add("over", over, "Names of the axes, with spaces between them.");
    p.add("by", by, "What a window gives.").words("max mean");
    p.add("window", window, "Entries in a window: one number, or one for each of those axes.").range(1, longest);
    p.add("stride", stride, "Entries from one window to the next, likewise. Without it, as many as in a window.")
        .range(1, longest);
    p.add("round", round, "down: only whole windows, from the first entry on, as in PyTorch's pooling by default.")
        .words("up down");
  }

  void prepare(Setup& setup);
  Index output_length(Index length) const { return open_windows_.count(length); }
  void forward(const Call& call) const;
  void backward(const Call& call) const;

 private:
  /// The axes are pooled one after another.
  struct Stage {
    int axis;
    kernels::Windows windows;
  };

  /// The input, what lies between the stages, and the output. Those between are kept for `backward`.
  std::vector<Tensor> tensors_of(const Call& call) const;

  std::vector<Stage> stages_;
  kernels::Windows open_windows_{.length = 1, .stride = 1, .takes_maximum = false};  // along the axis of any length
};

}  // namespace sonoflow::nodes
