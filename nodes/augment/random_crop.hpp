#pragma once

#include <cmath>
#include <sonoflow/node.hpp>

namespace sonoflow::nodes {

struct RandomCrop {
  static constexpr Info info{.name = "random_crop",
                             .summary =
                                 "In training, takes a random stretch of [..., time], and of the targets for its "
                                 "frames. Otherwise it passes all of it on.",
                             .traits = SONO_RANDOM};

  double length = 3.2;
  bool shift = true;

  void parameters(Parameters& p) {
    p.add("length", length, "Of the stretch; it shrinks to fit a shorter clip.").unit("s").range(1e-3, 86'400);
    p.add("shift", shift, "Start anywhere and wrap round the end, so that a short clip is shifted too.");
  }

  void prepare(Setup& setup) const {
    Spec spec = setup.input();
    spec.require_last({"time"});
    Axis& time = spec.axes.back();
    if (setup.training() && time.size != any_length)
      time.size = std::clamp<Index>(std::llround(length / time.step), 1, time.size);
    setup.use_targets(SONO_CHANGES_TARGETS | SONO_FRAME_TARGETS | SONO_SKIPS_UNKNOWN);
    setup.set_local();
    setup.add_output(spec);
  }

  void forward(const Call& call) const {
    const Tensor in = call.input(), out = call.output();
    for_each_run(call, [&](Index from, Index to, Index count) { std::copy_n(&in[from], count, &out[to]); });
    if (call.output_targets()) crop_targets(call);
  }

  void backward(const Call& call) const {
    const Tensor in = call.input_gradient(), out = call.output_gradient();
    std::fill_n(in.data, in.size(), 0.0F);
    for_each_run(call, [&](Index from, Index to, Index count) { std::copy_n(&out[to], count, &in[from]); });
  }

 private:
  /// The input step that becomes the first of the output.
  Index first_step(const Call& call) const {
    const Index steps = call.input().dim(-1), kept = call.output().dim(-1);
    return call.training() ? Random(call.random_key()).below(shift ? steps : steps - kept + 1) : 0;
  }

  /// Targets for the whole clip are a single row, which stays as it is.
  void crop_targets(const Call& call) const {
    const Tensor in = call.targets(), out = call.output_targets();
    const Index rows = in.around(-1).outer, kept = out.around(-1).outer, width = in.dim(-1);
    const Index start = first_step(call);
    for (Index row = 0; row < kept; ++row) std::copy_n(&in[(start + row) % rows * width], width, &out[row * width]);
  }

  /// Calls body(input position, output position, count).
  template <class Body>
  void for_each_run(const Call& call, const Body& body) const {
    const Index steps = call.input().dim(-1), kept = call.output().dim(-1), rows = call.input().around(-1).outer;
    const Index start = first_step(call);
    const Index before_end = std::min(kept, steps - start);
    for (Index row = 0; row < rows; ++row) {
      body(row * steps + start, row * kept, before_end);
      if (before_end < kept) body(row * steps, row * kept + before_end, kept - before_end);
    }
  }
};

}  // namespace sonoflow::nodes
