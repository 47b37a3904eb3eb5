#pragma once

#include "nodes/kernels/vector/feature_axes.hpp"
#include "nodes/neural/batch_normalization.hpp"
#include "nodes/neural/dropout.hpp"

namespace sonoflow::nodes {

struct BatchNorm {
  using Normalization = kernels::BatchNormalization;

  static constexpr Info info{
      .name = "batch_norm",
      .summary = "Batch normalisation of each feature or each channel, then ReLU and dropout if asked.",
      .traits = SONO_WHOLE_BATCH | SONO_RANDOM};

  std::string per{};
  bool relu = false;
  double dropout = 0;

  void parameters(Parameters& p) {
    p.add("per", per,
          "The axis whose entries each get a mean and a variance, such as channel after a conv. If empty, each "
          "position on the axes other than time and segment does.");
    p.add("relu", relu, "Follow with ReLU.");
    p.add("dropout", dropout, "Share of the outputs to zero in training.").range(0, 0.99);
  }

  void prepare(Setup& setup) {
    features_ = per.empty() ? kernels::FeatureAxes(setup.input()) : kernels::FeatureAxes(setup.input(), per);
    Normalization::add_weights(setup, features_.count);
    setup.set_local();
    setup.add_output({setup.input().axes, "", setup.input().sample_rate});
    setup.set_macs(setup.input().size());
  }

  void initialize(Weights weights, Random& /*unused*/) const { Normalization::initialize(weights, features_.count); }

  void forward(const Call& call) const {
    const Normalization norm = normalization_of(call);
    const auto nothing_to_produce = [](Index /*first*/, Index /*count*/) {};
    norm.forward(nothing_to_produce, [&](const Normalization::Part& part) {
      float* output = &call.output()[part.offset];
      norm.apply(part, output);
      drop(call, dropout, part.number, output, part.extents.total(), output);
    });
  }

  void backward(const Call& call) const {
    const Normalization norm = normalization_of(call);
    const auto with_gradient = [&](const Normalization::Part& part, const auto& use) {
      const float* gradient = &call.output_gradient()[part.offset];
      if (!call.training() || dropout == 0) return use(gradient);
      const auto before_dropout = call.scratch(part.extents.total());
      drop(call, dropout, part.number, gradient, part.extents.total(), before_dropout.get());
      use(before_dropout.get());
    };
    const auto observe = [&](const Normalization::Part& part) {
      with_gradient(part, [&](const float* gradient) { norm.observe_gradient(part, gradient); });
    };
    norm.backward(observe, [&](Index number, Index /*count*/) {
      if (!call.input_gradient()) return;
      const Normalization::Part part = norm.part(number);
      float* out = &call.input_gradient()[part.offset];
      with_gradient(part, [&](const float* gradient) { norm.finish_gradient(part, gradient, out); });
    });
  }

 private:
  // A part has about this many features times this many values of each: 32 kB, which stays in the first-level cache.
  static constexpr Index part_features = 256, part_values = 32;

  Normalization normalization_of(const Call& call) const {
    const Extents all = features_.of(call.input());
    const Normalization::Layout layout{
        .values = call.input().data,
        .extents = all,
        .count = all.outer * all.inner,
        .rows_per_part = ceil_div(part_values, all.inner) * ceil_div(part_features, all.size),
        .relu = relu};
    return {call, layout, call.keep(Normalization::kept_size(all.size))};
  }

  kernels::FeatureAxes features_;
};

}  // namespace sonoflow::nodes
