#pragma once

#include "nodes/kernels/vector/feature_axes.hpp"
#include "nodes/neural/batch_statistics.hpp"
#include "nodes/neural/dropout.hpp"

namespace sonoflow::nodes {

struct BatchNorm {
  static constexpr Info info{.name = "batch_norm",
                             .summary =
                                 "Batch normalisation of each feature (each position on the axes other than "
                                 "time and segment), then ReLU and dropout if asked.",
                             .traits = SONO_WHOLE_BATCH | SONO_RANDOM};

  bool relu = false;
  double dropout = 0;

  void parameters(Parameters& p) {
    p.add("relu", relu, "Follow with ReLU.");
    p.add("dropout", dropout, "Share of the outputs to zero in training.").range(0, 0.99);
  }

  void prepare(Setup& setup) {
    features_ = kernels::FeatureAxes(setup.input());
    kernels::BatchStatistics::add_weights(setup, features_.count);
    setup.set_local();
    setup.add_output({setup.input().axes, "", setup.input().sample_rate});
    setup.set_macs(setup.input().size());
  }

  void initialize(Weights weights, Random& /*unused*/) const {
    kernels::BatchStatistics::initialize(weights, features_.count);
  }

  void forward(const Call& call) const {
    const Tensor x = call.input(), y = call.output();
    const kernels::BatchStatistics statistics = statistics_of(call);
    if (statistics.measures()) {
      for_each_piece(call, [&](Index piece, Index at, Extents part) { statistics.observe(piece, &x[at], part); });
    }
    statistics.settle();
    for_each_piece(call, [&](Index piece, Index at, Extents part) {
      statistics.apply(&x[at], part, &y[at]);
      drop(call, dropout, piece, &y[at], part.total(), &y[at]);
    });
  }

  void backward(const Call& call) const {
    const Tensor x = call.input(), wanted = call.input_gradient();
    const kernels::BatchStatistics statistics = statistics_of(call);
    for_each_piece(call, [&](Index piece, Index at, Extents part) {
      const auto spare = call.scratch(wanted ? 0 : part.total());
      float* gradient = wanted ? &wanted[at] : spare.get();
      drop(call, dropout, piece, &call.output_gradient()[at], part.total(), gradient);
      statistics.observe_gradient(piece, &x[at], gradient, part);
    });
    statistics.settle_gradient();
    if (!wanted) return;
    for_each_piece(call, [&](Index, Index at, Extents part) { statistics.finish_gradient(&x[at], &wanted[at], part); });
  }

 private:
  /// Pieces of about 32 kB stay in cache from one loop to the next.
  static Index rows_per_piece(Extents all) { return ceil_div(32, all.inner) * ceil_div(256, all.size); }

  kernels::BatchStatistics statistics_of(const Call& call) const {
    const Extents all = features_.of(call.input());
    float* kept = call.keep(kernels::BatchStatistics::kept_size(all.size));
    return {call, all.size, all.outer * all.inner, ceil_div(all.outer, rows_per_piece(all)), relu, kept};
  }

  /// Calls body(piece, its first element, its extents) in parallel.
  template <class Body>
  void for_each_piece(const Call& call, const Body& body) const {
    const Extents all = features_.of(call.input());
    const Index rows = rows_per_piece(all);
    call.parallel_pieces(all.outer, rows, [&](Index first, Index count) {
      body(first / rows, first * all.size * all.inner, Extents{count, all.size, all.inner});
    });
  }

  kernels::FeatureAxes features_;
};

}  // namespace sonoflow::nodes
