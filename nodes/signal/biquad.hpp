#pragma once

#include <sonoflow/node.hpp>

#include "nodes/signal/cascade.hpp"

namespace sonoflow::nodes {

struct Biquad {
  static constexpr Info info{.name = "biquad",
                             .summary =
                                 "Filters along time with second-order sections in double precision, as SciPy's "
                                 "sosfilt does: Butterworth filters, A- and C-weighting, or your own. It runs on "
                                 "through a file's clips and blocks."};

  NumberOr<double> highpass{"none"};
  NumberOr<double> lowpass{"none"};
  Index order = 2;
  std::string weighting = "none";
  std::string sections;

  void parameters(Parameters& p) {
    p.add("highpass", highpass, "A Butterworth filter passes what lies above this. With lowpass, it passes the band.")
        .unit("Hz")
        .range(1e-3, 1e6)
        .words("none");
    p.add("lowpass", lowpass, "A Butterworth filter passes what lies below this.")
        .unit("Hz")
        .range(1e-3, 1e6)
        .words("none");
    p.add("order", order, "Of the Butterworth filter, as in SciPy's butter: each slope is 6 dB an octave times this.")
        .range(1, 16);
    p.add("weighting", weighting, "A frequency weighting of IEC 61672-1, which follows any Butterworth filter.")
        .words("none A C");
    p.add("sections", sections,
          "Sections of your own, which follow the other filters: six numbers b0 b1 b2 a0 a1 a2 for each, as "
          "in SciPy. They suit one sample rate, so set the reader's.");
  }

  void prepare(Setup& setup) {
    const Spec& spec = setup.input();
    time_ = spec.position("time");
    const double step = spec.axes[time_].step;
    if (step <= 0) fail("needs even steps in time, but got ", spec);
    kernels::Sections all = butterworth(step);
    for (const kernels::Section& section : weighted(1 / step)) all.push_back(section);
    for (const kernels::Section& section : kernels::parse_sections(sections)) all.push_back(section);
    if (all.empty()) fail("needs a highpass, a lowpass, a weighting or sections");
    cascade_ = kernels::Cascade(all);

    constexpr Index macs_per_section = 5;
    const Index rows = spec.count(0, time_) * spec.count(time_ + 1, spec.rank());
    setup.set_state<double>(rows * cascade_.state_size());
    setup.set_macs(spec.size() * std::ssize(all) * macs_per_section);
    setup.add_output(spec);
  }

  void forward(const Call& call) const {
    const Tensor in = call.input(), out = call.output();
    const Extents extents = in.around(time_);
    call.parallel_for(extents.outer * extents.inner, [&](Index row) {
      // Rows' states share cache lines, so each thread works on a copy.
      double* carried = call.state<double>() + row * cascade_.state_size();
      std::vector<double> states(carried, carried + cascade_.state_size());
      const Index first = first_of(row, extents);
      cascade_.filter(states.data(), &in[first], &out[first], extents.size, extents.inner);
      std::ranges::copy(states, carried);
    });
  }

  /// The transpose of a filter is the same filter, run backward in time.
  void backward(const Call& call) const {
    const Tensor in = call.input_gradient(), out = call.output_gradient();
    const Extents extents = in.around(time_);
    call.parallel_for(extents.outer * extents.inner, [&](Index row) {
      std::vector<double> states(cascade_.state_size());
      const Index last = first_of(row, extents) + (extents.size - 1) * extents.inner;
      cascade_.filter(states.data(), &out[last], &in[last], extents.size, -extents.inner);
    });
  }

 private:
  /// Where a row's first step lies in its tensor.
  static Index first_of(Index row, Extents extents) {
    return row / extents.inner * extents.size * extents.inner + row % extents.inner;
  }

  /// Empty if neither edge is set. `step` is in seconds.
  kernels::Sections butterworth(double step) const {
    const bool has_highpass = highpass.word.empty(), has_lowpass = lowpass.word.empty();
    const auto edge = [&](const char* name, double hertz) {
      if (hertz * step >= 0.5) fail(name, " is ", hertz, " Hz, but must be below half the rate, ", 0.5 / step, " Hz");
      return hertz * step;
    };
    if (has_highpass && has_lowpass) {
      if (highpass.number >= lowpass.number)
        fail("highpass is ", highpass.number, " Hz, but must be below lowpass, ", lowpass.number, " Hz");
      const double high_edge = edge("lowpass", lowpass.number);
      return kernels::butterworth_bandpass(order, highpass.number * step, high_edge);
    }
    if (has_highpass) return kernels::butterworth_highpass(order, edge("highpass", highpass.number));
    if (has_lowpass) return kernels::butterworth_lowpass(order, edge("lowpass", lowpass.number));
    return {};
  }

  kernels::Sections weighted(double rate) const {
    if (weighting == "none") return {};
    if (std::round(rate) < kernels::least_weighting_rate) {
      fail("a weighting needs audio at ", kernels::least_weighting_rate, " Hz or more, but got steps at ", rate,
           " Hz; put it before any frames, or raise the reader's rate");
    }
    return kernels::weighting_filter(weighting == "A" ? kernels::Weighting::a : kernels::Weighting::c, rate);
  }

  int time_ = 0;  // the axis
  kernels::Cascade cascade_;
};

}  // namespace sonoflow::nodes
