#pragma once

#include "nodes/signal/constant_q.hpp"
#include "nodes/signal/framing.hpp"

namespace sonoflow::nodes {

struct Cqt {
  static constexpr Info info{
      .name = "cqt",
      .summary =
          "Constant-Q magnitudes, as abs(librosa.cqt) with tuning=0: samples of [..., time] become "
          "[..., frequency, time]. Each bin has a window of its own length, so low notes are resolved."};

  Index hop = 512;
  double low = 32.70319566257483;
  Index bins = 84;
  Index per_octave = 12;

  void parameters(Parameters& p) {
    p.add("hop", hop, "From one centred frame to the next. A power of two is many times faster than an odd number.")
        .unit("samples")
        .range(1, Framing::max_size);
    p.add("low", low, "The lowest bin. The default is C1 with A at 440 Hz; tuning is not estimated.")
        .unit("Hz")
        .range(1, 500'000);
    p.add("bins", bins, "The number of bins.").range(1, 4096);
    p.add("per_octave", per_octave, "Bins in an octave.").range(1, 192);
  }

  void prepare(Setup& setup) {
    require_samples(setup.input());
    const double rate = setup.input().sample_rate;
    const double two_bins = std::exp2(2 / static_cast<double>(per_octave));
    const double quality = (two_bins + 1) / (two_bins - 1);  // periods in a window

    constexpr double half_bandwidth = 0.75;  // of a Hann window, in bins
    std::vector<double> centres, frequencies;
    for (Index bin = 0; bin < bins; ++bin) {
      const double centre = low * std::exp2(static_cast<double>(bin) / static_cast<double>(per_octave));
      if (centre * (1 + half_bandwidth / quality) > rate / 2) {
        fail("only ", bin, " of its ", bins, " bins fit below half the rate, ", rate / 2,
             " Hz; lower bins or low, or raise the reader's rate");
      }
      centres.push_back(centre);
      frequencies.push_back(centre / rate);
    }
    transform_ = {frequencies, quality, hop};
    frames_ = {.kind = "centred", .length = 2 * transform_.reach() + 1, .hop = hop, .lead = transform_.reach()};

    Spec spec = frames_.prepare(setup);
    setup.set_macs(spec.size() * transform_.macs_per_frame());
    spec.axes.insert(spec.axes.end() - 1, {"frequency", bins, 0, centres});
    spec.quantity = "magnitude";
    setup.add_output(spec);
  }

  Index output_length(Index length) const { return frames_.output_length(length); }

  void forward(const Call& call) const {
    const Extents rows = call.input().around(-1);
    const Index row_size = bins * call.output().dim(-1);
    call.parallel_for(rows.outer, [&](Index row) {
      transform_(call, &call.input()[row * rows.size], rows.size, &call.output()[row * row_size]);
    });
  }

 private:
  Framing frames_;
  kernels::ConstantQ transform_;
};

}  // namespace sonoflow::nodes
