#pragma once

#include <cmath>
#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/feature_axes.hpp"
#include "nodes/kernels/vector/feature_loops.hpp"

namespace sonoflow::nodes {

struct Normalize {
  static constexpr Info info{
      .name = "normalize",
      .summary =
          "Gives each feature (each position on the axes other than time and segment) a mean of 0 and a "
          "standard deviation of 1 on the training data. A constant feature is only centred."};

  void prepare(Setup& setup) {
    features_ = kernels::FeatureAxes(setup.input());
    zeros_.resize(features_.count);
    setup.add_weight("mean", {features_.count}, SONO_STATE);
    setup.add_weight("gain", {features_.count}, SONO_STATE);
    setup.set_statistic_count(2 * features_.count + 1);
    setup.set_local();
    setup.add_output({setup.input().axes, "", setup.input().sample_rate});
  }

  void observe(const Call& call, double* sums) const {
    const Extents extents = features_.of(call.input());
    kernels::add_moments(call.input().data, extents, sums);
    sums[2 * extents.size] += static_cast<double>(extents.outer * extents.inner);
  }

  void fit(const double* sums, Weights weights) const {
    const double count = sums[2 * features_.count];
    for (Index i = 0; i < features_.count; ++i) {
      const double mean = sums[i] / count;
      const double variance = (sums[features_.count + i] - sums[i] * mean) / std::max(count - 1, 1.0);
      const bool constant = variance <= 1e-12 * mean * mean + 1e-30;  // within float rounding
      weights[0][i] = static_cast<float>(mean);
      weights[1][i] = constant ? 1 : static_cast<float>(1 / std::sqrt(variance));
    }
  }

  void forward(const Call& call) const {
    kernels::apply_affine({call.weight(0), call.weight(1), zeros_.data()}, call.input().data,
                          features_.of(call.input()), call.output().data);
  }

  void backward(const Call& call) const {
    kernels::apply_affine({zeros_.data(), call.weight(1), zeros_.data()}, call.output_gradient().data,
                          features_.of(call.input()), call.input_gradient().data);
  }

 private:
  kernels::FeatureAxes features_;
  std::vector<float> zeros_;
};

}  // namespace sonoflow::nodes
