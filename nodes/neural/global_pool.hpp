#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/kernels/vector/reduction.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

struct GlobalPool {
  static constexpr Info info{.name = "global_pool",
                             .summary =
                                 "The mean over frequency, then its mean plus its maximum over time: "
                                 "[..., time, frequency, channel] becomes [..., feature]."};

  static void prepare(Setup& setup) {
    Spec spec = setup.input();
    require_last_axes(spec, "time frequency channel",
                      spec.find("time") < 0 ? "time is already gone, so leave this node out"
                                            : "use a reduce with over = \"time\" in its place");
    setup.set_macs(spec.size());
    spec.axes.erase(spec.axes.end() - 3, spec.axes.end() - 1);
    spec.axes.back().name = "feature";
    setup.set_local();
    setup.add_output(spec);
  }

  static void forward(const Call& call) {
    const Tensor frames = frames_of(call), y = call.output();
    over_frequency(call).compute(Statistic::mean, frames.data);
    float* maxima = &frames[frames.size()];
    over_time(call, frames).compute(Statistic::max, maxima);
    over_time(call, frames).compute(Statistic::mean, y.data);
    kernels::add_scaled(maxima, 1, y.data, y.size());
  }

  static void backward(const Call& call) {
    const Tensor frames = frames_of(call);
    const float* y_gradient = call.output_gradient().data;
    const auto of_maxima = call.scratch(frames.size()), of_frames = call.scratch(frames.size());
    over_time(call, frames).gradient(Statistic::max, &frames[frames.size()], y_gradient, of_maxima.get());
    over_time(call, frames).gradient(Statistic::mean, nullptr, y_gradient, of_frames.get());
    kernels::add_scaled(of_maxima.get(), 1, of_frames.get(), frames.size());
    over_frequency(call).gradient(Statistic::mean, nullptr, of_frames.get(), call.input_gradient().data);
  }

 private:
  using Statistic = kernels::Statistic;

  /// The means over frequency, in kept memory. Their maxima over time follow them.
  static Tensor frames_of(const Call& call) {
    Tensor frames = call.input();
    frames.shape[frames.rank - 2] = 1;
    frames.data = call.keep(frames.size() + call.output().size());
    return frames;
  }

  static kernels::Reduction over_frequency(const Call& call) {
    return {call, call.input(), kernels::AxisSet().set(call.input().rank - 2).flip()};
  }

  static kernels::Reduction over_time(Host host, const Tensor& frames) {
    return {host, frames, kernels::AxisSet().set(frames.rank - 3).flip()};
  }
};

}  // namespace sonoflow::nodes
