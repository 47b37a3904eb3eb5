#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

struct Deltas {
  static constexpr Info info{
      .name = "deltas",
      .summary =
          "Appends the slopes over time of [..., frequency, time] as further channels. Edge frames are repeated."};

  Index order = 2;
  Index reach = 2;

  void parameters(Parameters& p) {
    p.add("order", order, "1: slopes. 2: their slopes too.").range(1, 4);
    p.add("reach", reach, "Frames on each side of the regression.").unit("frames").range(1, 100);
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    require_last_axes(spec, "frequency time",
                      "put it after a filterbank, before the node that removes time or frequency");
    if (spec.find("channel") < 0) spec.axes.insert(spec.axes.end() - 2, {"channel", 1});
    rows_ = spec.count(spec.position("channel"), spec.rank() - 1);
    setup.set_macs(spec.size() * order * 2 * reach);
    spec.axis("channel").size *= order + 1;
    setup.set_local("time", 1, order * reach, order * reach);
    setup.add_output(spec);
  }

  void forward(const Call& call) const {
    const Index frames = call.input().dim(-1);
    const auto padded = call.scratch(frames + 2 * reach);
    for_each_row(call, [&](Index in, Index out, Index next_order) {
      float* row = &call.output()[out];
      std::copy_n(&call.input()[in], frames, row);
      for (Index level = 0; level < order; ++level) {
        std::fill_n(padded.get(), reach, row[0]);
        std::fill_n(std::copy_n(row, frames, &padded[reach]), reach, row[frames - 1]);
        row += next_order;
        std::fill_n(row, frames, 0.0F);
        for (Index k = -reach; k <= reach; ++k) kernels::add_scaled(&padded[reach + k], weight(k), row, frames);
      }
    });
  }

  void backward(const Call& call) const {
    const Index frames = call.input().dim(-1), padded_size = frames + 2 * reach;
    const auto padded = call.scratch(padded_size);
    for_each_row(call, [&](Index in, Index out, Index next_order) {
      float* row = &call.input_gradient()[in];
      std::copy_n(&call.output_gradient()[out + order * next_order], frames, row);
      for (Index level = order - 1; level >= 0; --level) {
        std::fill_n(padded.get(), padded_size, 0.0F);
        for (Index k = -reach; k <= reach; ++k) kernels::add_scaled(row, weight(k), &padded[reach + k], frames);
        std::copy_n(&call.output_gradient()[out + level * next_order], frames, row);
        kernels::add_scaled(&padded[reach], 1, row, frames);
        for (Index i = 0; i < reach; ++i) {
          row[0] += padded[i];
          row[frames - 1] += padded[reach + frames + i];
        }
      }
    });
  }

 private:
  /// k / (2 * (1 + 4 + ... + reach^2))
  float weight(Index k) const {
    return static_cast<float>(3 * k) / static_cast<float>(reach * (reach + 1) * (2 * reach + 1));
  }

  /// Calls body(a row's place in the input, its place in the output, the distance to its slopes).
  template <class Body>
  void for_each_row(const Call& call, const Body& body) const {
    const auto [rows, frames, one] = call.input().around(-1);
    for (Index row = 0; row < rows; ++row)
      body(row * frames, (row + row / rows_ * order * rows_) * frames, rows_ * frames);
  }

  Index rows_ = 0;  // channels * bands
};

}  // namespace sonoflow::nodes
