#pragma once

#include <cmath>
#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

struct Segment {
  static constexpr Info info{
      .name = "segment",
      .summary =
          "Cuts [..., time] into [segment, ..., time]. A rest of half a hop or more gets a last segment that "
          "ends with the clip."};

  double length = 1;
  double hop = 0.5;

  void parameters(Parameters& p) {
    p.add("length", length, "Length of a segment; it shrinks to fit a shorter clip.").unit("s").range(1e-4, 3600);
    p.add("hop", hop, "Time from one segment's start to the next.").unit("s").range(1e-4, 3600);
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    require_last_axes(spec, "time", "put it before the node that removes time");
    if (spec.find("segment") >= 0) fail("cannot cut ", spec, " into segments a second time");
    const Axis time = spec.axis("time");
    spec.count(0, spec.rank() - 1);  // refuses any other axis whose length is not fixed
    length_ = std::max<Index>(std::llround(length / time.step), 1);
    hop_ = std::max<Index>(std::llround(hop / time.step), 1);
    if (time.size != any_length) length_ = std::min(length_, time.size);
    spec.axis("time").size = length_;
    const Index count = time.size == any_length ? any_length : output_length(time.size);
    Axis segments{"segment", count, static_cast<double>(hop_) * time.step};
    // A segment stands for one hop around its middle.
    segments.origin = time.origin + static_cast<double>(length_ - hop_) / 2 * time.step;
    spec.axes.insert(spec.axes.begin(), segments);
    setup.set_local("time", hop_, 0, std::max<Index>(length_ - hop_, 0));
    setup.add_output(spec);
  }

  Index output_length(Index steps) const { return 1 + (std::max<Index>(steps - length_, 0) + hop_ / 2) / hop_; }

  void forward(const Call& call) const {
    const Tensor in = call.input(), out = call.output();
    for_each_run(call, [&](Index from, Index to, Index count) { std::copy_n(&in[from], count, &out[to]); });
  }

  void backward(const Call& call) const {
    const Tensor in = call.input_gradient(), out = call.output_gradient();
    std::fill_n(in.data, in.size(), 0.0F);
    for_each_run(call, [&](Index from, Index to, Index count) { kernels::add_scaled(&out[to], 1, &in[from], count); });
  }

 private:
  /// Calls body(input position, output position, count). A whole file shorter than a segment is repeated.
  template <class Body>
  void for_each_run(const Call& call, const Body& body) const {
    const Extents rows = call.input().around(-1);
    for (Index segment = 0; segment < call.output().dim(0); ++segment) {
      const Index start = std::min(segment * hop_, std::max<Index>(rows.size - length_, 0));
      for (Index row = 0; row < rows.outer; ++row) {
        for (Index done = 0; done < length_; done += rows.size) {
          body(row * rows.size + start, (segment * rows.outer + row) * length_ + done,
               std::min(length_ - done, rows.size));
        }
      }
    }
  }

  Index length_ = 0, hop_ = 0;  // in steps of the time axis
};

}  // namespace sonoflow::nodes
