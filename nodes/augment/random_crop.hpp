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
  double speed = 1;

  void parameters(Parameters& p) {
    p.add("length", length, "Of the stretch; it shrinks to fit a shorter clip.").unit("s").range(1e-3, 86'400);
    p.add("shift", shift, "Start anywhere and wrap round the end, so that a short clip is shifted too.");
    p.add("speed", speed, "Play a spectrogram up to this many times faster or slower, by skipping or repeating frames.")
        .range(1, 4);
  }

  void prepare(Setup& setup) const {
    Spec spec = setup.input();
    spec.require_last({"time"});
    if (speed > 1 && spec.quantity == "samples")
      fail("speed would distort samples, and it got those, as ", spec, "; put this node after the stft");
    Axis& time = spec.axes.back();
    if (setup.training() && time.size != any_length)
      time.size = std::clamp<Index>(std::llround(length / time.step), 1, time.size);
    setup.use_targets(SONO_CHANGES_TARGETS | SONO_FRAME_TARGETS | SONO_SKIPS_UNKNOWN);
    setup.set_local();
    setup.add_output(spec);
  }

  void forward(const Call& call) const {
    const std::vector<Run> runs = runs_of(call);
    const Tensor in = call.input(), out = call.output();
    for (Index row = 0; row < in.around(-1).outer; ++row) {
      for (const Run& run : runs)
        std::copy_n(&in[row * in.dim(-1) + run.from], run.count, &out[row * out.dim(-1) + run.to]);
    }
    if (call.output_targets()) crop_targets(call, runs);
  }

  void backward(const Call& call) const {
    const std::vector<Run> runs = runs_of(call);
    const Tensor in = call.input_gradient(), out = call.output_gradient();
    std::fill_n(in.data, in.size(), 0.0F);
    for (Index row = 0; row < in.around(-1).outer; ++row) {
      for (const Run& run : runs) {
        for (Index i = 0; i < run.count; ++i)
          in[row * in.dim(-1) + run.from + i] += out[row * out.dim(-1) + run.to + i];
      }
    }
  }

 private:
  /// Input steps that follow one another in the output too.
  struct Run {
    Index from, to, count;
  };

  std::vector<Run> runs_of(const Call& call) const {
    const Index steps = call.input().dim(-1), kept = call.output().dim(-1);
    if (!call.training()) return {{.from = 0, .to = 0, .count = kept}};

    Random random(call.random_key());
    const double place = random.uniform();
    double pace = std::pow(speed, random.uniform(-1, 1));  // input steps for each output step
    if (!shift) pace = std::min(pace, static_cast<double>(steps) / static_cast<double>(kept));
    const auto offset_of = [=](Index step) { return static_cast<Index>(static_cast<double>(step) * pace); };
    const Index starts = shift ? steps : steps - offset_of(kept - 1);
    const auto start = static_cast<Index>(place * static_cast<double>(starts));

    std::vector<Run> runs;
    for (Index to = 0; to < kept; to += runs.back().count) {
      const Index from = (start + offset_of(to)) % steps;
      const Index most = std::min(kept - to, steps - from);
      Index count = pace == 1 ? most : 1;
      while (count < most && offset_of(to + count) == offset_of(to) + count) ++count;
      runs.push_back({.from = from, .to = to, .count = count});
    }
    return runs;
  }

  /// Targets for the whole clip are a single row, which stays as it is.
  static void crop_targets(const Call& call, const std::vector<Run>& runs) {
    const Tensor in = call.targets(), out = call.output_targets();
    const Index width = in.dim(-1);
    if (in.size() == width) {
      std::copy_n(in.data, width, out.data);
      return;
    }
    for (const Run& run : runs) std::copy_n(&in[run.from * width], run.count * width, &out[run.to * width]);
  }
};

}  // namespace sonoflow::nodes
