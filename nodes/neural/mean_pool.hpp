#pragma once

#include "nodes/tensor/reduce.hpp"

namespace sonoflow::nodes {

struct MeanPool {
  static constexpr Info info{.name = "mean_pool",
                             .summary = "The mean over time: [..., time, feature] becomes [..., feature]."};

  void prepare(Setup& setup) {
    setup.input().require_last({"time", "feature"});
    mean_over_time_.prepare(setup);
  }

  void forward(const Call& call) const { mean_over_time_.forward(call); }
  void backward(const Call& call) const { mean_over_time_.backward(call); }

 private:
  Reduce mean_over_time_;
};

}  // namespace sonoflow::nodes
