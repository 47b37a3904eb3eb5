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
    p.add("lowpass", lowpass,
          "A Butterworth filter passes what lies below this. From half the rate up, it is left out with a warning.")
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
    kernels::Sections all = butterworth(setup, step);
    for (const kernels::Section& section : weighted(1 / step)) all.push_back(section);
    for (const kernels::Section& section : kernels::parse_sections(sections)) all.push_back(section);
    if (all.empty() && !lowpass.word.empty()) fail("needs a highpass, a lowpass, a weighting or sections");
    if (all.empty()) all = kernels::parse_sections("1 0 0 1 0 0");  // which changes nothing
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

  /// Empty if neither edge removes anything. `step` is in seconds.
  kernels::Sections butterworth(Host host, double step) const {
    const bool has_highpass = highpass.word.empty(), has_lowpass = lowpass.word.empty();
    if (has_highpass && has_lowpass && highpass.number >= lowpass.number)
      fail("highpass is ", highpass.number, " Hz, but must be below lowpass, ", lowpass.number, " Hz");
    const double low_edge = highpass.number * step, high_edge = lowpass.number * step;  // in cycles for each step
    constexpr double half_the_rate = 0.5 - 1e-12;  // whichever way the step was rounded
    if (has_highpass && low_edge >= half_the_rate)
      fail("highpass is ", highpass.number, " Hz, but must be below half the rate, ", 0.5 / step, " Hz");
    if (has_lowpass && high_edge < half_the_rate) {
      return has_highpass ? kernels::butterworth_bandpass(order, low_edge, high_edge)
                          : kernels::butterworth_lowpass(order, high_edge);
    }
    if (has_lowpass) {
      host.warn("the lowpass at ", lowpass.number, " Hz is left out, as a rate of ", 1 / step,
                " Hz holds nothing above ", 0.5 / step, " Hz");
    }
    return has_highpass ? kernels::butterworth_highpass(order, low_edge) : kernels::Sections();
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
