#pragma once

#include "nodes/tensor/axes.hpp"
#include "nodes/tensor/reduce.hpp"

namespace sonoflow::nodes {

struct MeanPool {
  static constexpr Info info{.name = "mean_pool",
                             .summary = "The mean over time: [..., time, feature] becomes [..., feature]."};

  void prepare(Setup& setup) {
    require_frames(setup.input());
    mean_over_time_.prepare(setup);
  }

  void forward(const Call& call) const { mean_over_time_.forward(call); }
  void backward(const Call& call) const { mean_over_time_.backward(call); }

 private:
  Reduce mean_over_time_;
};

}  // namespace sonoflow::nodes
