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
    const Tensor wanted = call.input_gradient();
    const auto undo_dropout = [&](const Normalization::Part& part) {
      const auto spare = call.scratch(wanted ? 0 : part.extents.total());
      float* gradient = wanted ? &wanted[part.offset] : spare.get();
      drop(call, dropout, part.number, &call.output_gradient()[part.offset], part.extents.total(), gradient);
      norm.observe_gradient(part, gradient);
    };
    norm.backward(wanted.data, undo_dropout, [](Index /*first*/, Index /*count*/) {});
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
