#pragma once

#include <numbers>
#include <sonoflow/node.hpp>

#include "nodes/signal/wavelet_transform.hpp"

namespace sonoflow::nodes {

struct Cwt {
  static constexpr Info info{.name = "cwt",
                             .summary =
                                 "The continuous wavelet transform of samples of [..., time], mirrored at both "
                                 "ends, as [..., frequency, time]. A unit sine at a row's centre gives 1."};

  std::string wavelet = "bump";
  Index voices = 10;
  double low = 0;
  NumberOr<double> high{"nyquist"};
  NumberOr<Index> columns{"", 224};

  void parameters(Parameters& p) {
    p.add("wavelet", wavelet, "With MATLAB's default shapes.").words("bump morse morlet");
    p.add("voices", voices, "Rows in an octave.").range(1, 96);
    p.add("low", low, "No centre lies below this, nor so low that its wavelet outlasts the input.")
        .unit("Hz")
        .range(0, 500'000);
    p.add("high", high, "The highest centre; it stops where the wavelet still fits below Nyquist.")
        .unit("Hz")
        .range(1, 500'000)
        .words("nyquist");
    p.add("columns", columns,
          "Equal spans of time, each holding the root mean square of |W|. all: every sample's complex coefficient, "
          "with a last axis of its real and imaginary parts.")
        .range(1, 1 << 20)
        .words("all");
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    spec.require_last({"time"});
    if (spec.quantity != "samples") fail("needs audio samples, but got ", spec.quantity, " values of ", spec);
    const Index length = spec.count(spec.rank() - 1, spec.rank());
    if (length > max_length)
      fail("takes at most ", max_length, " samples at once, but got ", spec, "; add a segment node");
    const double rate = spec.sample_rate;
    const kernels::Wavelet& shape = kernels::Wavelet::named(wavelet);
    const std::vector<double> scales = shape.scales(static_cast<double>(length), static_cast<double>(voices),
                                                    low / rate, high.word.empty() ? high.number / rate : 0.5);
    if (scales.empty())
      fail("no ", wavelet, " wavelet between low and high fits into ", length, " samples at ", rate, " Hz");
    const bool pooled = columns.word.empty();
    transform_ = {setup, shape, scales, length, pooled ? columns.number : 0};
    setup.set_macs(spec.size() / length * transform_.macs());

    Axis rows{"frequency", std::ssize(scales)};
    for (const double scale : scales) rows.centres.push_back(rate * shape.peak / (2 * std::numbers::pi * scale));
    if (pooled) {
      spec.axis("time").size = columns.number;
      spec.axis("time").step = static_cast<double>(length) / static_cast<double>(columns.number) / rate;
    }
    spec.axes.insert(spec.axes.end() - 1, rows);
    if (!pooled) spec.axes.push_back({"part", 2});
    spec.quantity = pooled ? "magnitude" : "complex";
    setup.set_local();
    setup.add_output(spec);
  }

  void forward(const Call& call) const {
    const Extents signals = call.input().around(-1);
    const Index size = call.output().size() / signals.outer;
    call.parallel_for(signals.outer,
                      [&](Index i) { transform_(call, &call.input()[i * signals.size], &call.output()[i * size]); });
  }

 private:
  static constexpr Index max_length = Index{1} << 23;

  kernels::WaveletTransform transform_;
};

}  // namespace sonoflow::nodes
