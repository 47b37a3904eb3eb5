#pragma once

#include <span>

#include "nodes/signal/framing.hpp"
#include "nodes/signal/sample_statistics.hpp"

namespace sonoflow::nodes {

struct Gate {
  static constexpr Info info{
      .name = "gate",
      .summary =
          "Passes on its first input, but in `run` drops quiet clips, so that the nodes after it skip them. With a "
          "second input, such as a level or a score, it drops the clips in which no value of that reaches the "
          "threshold.",
      .max_inputs = 2};

  double threshold = -60;
  double offset = 0;

  void parameters(Parameters& p) {
    p.add("threshold", threshold,
          "A clip is kept if the RMS level of one of its channels, in dB of full scale plus offset, is at least this; "
          "or else a "
          "value of the second input.")
        .range(-1e30, 1e30);
    p.add("offset", offset, "Calibration: the level that full scale stands for, as in level.")
        .unit("dB")
        .range(-200, 200);
  }

  void prepare(Setup& setup) const {
    const Spec &passed = setup.input(), &judged = setup.inputs().back();
    if (setup.inputs().size() == 1 && (passed.quantity != "samples" || !passed.ends_with({"time"}))) {
      fail("judges audio samples of [..., time], but got ", describe_values(passed),
           "; add a level of the audio as its second input");
    }
    if (setup.inputs().size() == 2 && offset != 0)
      fail("offset calibrates the gate's own level; with a second input, give it to the level that makes that");
    if (!passed.has_fixed_size() && !judged.has_fixed_size() && open_step(passed) != open_step(judged)) {
      fail("cannot judge ", passed, " by ", judged,
           ", which has other steps; give the reader a clip length, or reduce the second input over time");
    }
    setup.add_output(passed);
  }

  /// A clip with NaN is kept, so that the fault shows.
  bool keeps_clip(const Call& call) const {
    if (call.input_count() == 2) {
      const std::span values(call.input(1).data, call.input(1).size());
      return !std::ranges::all_of(values, [&](float value) { return value < static_cast<float>(threshold); });
    }
    const Extents rows = call.input().around(-1);
    for (Index row = 0; row < rows.outer; ++row) {
      const double energy = kernels::sum_of_squares(&call.input()[row * rows.size], rows.size);
      const double level = 10 * std::log10(energy / static_cast<double>(rows.size)) + offset;
      if (level >= threshold || std::isnan(level)) return true;
    }
    return false;
  }

  static void forward(const Call& call) { std::copy_n(call.input().data, call.input().size(), call.output().data); }

  static void backward(const Call& call) {
    if (const Tensor passed = call.input_gradient())
      std::copy_n(call.output_gradient().data, passed.size(), passed.data);
    if (call.input_count() == 1) return;
    if (const Tensor judged = call.input_gradient(1)) std::fill_n(judged.data, judged.size(), 0.0F);
  }

 private:
  static double open_step(const Spec& spec) { return std::ranges::find(spec.axes, any_length, &Axis::size)->step; }
};

}  // namespace sonoflow::nodes
