#pragma once

#include <numbers>
#include <span>

#include "nodes/io/samples.hpp"
#include "nodes/kernels/vector/feature_names.hpp"
#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/signal/framing.hpp"
#include "nodes/signal/sample_statistics.hpp"

namespace sonoflow::nodes {

struct Level {
  static constexpr Info info{
      .name = "level",
      .summary =
          "Measures samples of [..., time] as a whole, into [..., feature], or in frames, into [..., feature, time]. "
          "Centred frames give librosa's rms and zero_crossing_rate."};

  std::string measures = "rms";
  NumberOr<double> window{"clip"};
  NumberOr<double> hop{"window"};
  std::string unit = "seconds";
  std::string framing = "covering";
  std::string scale = "decibels";
  double offset = 0;

  void parameters(Parameters& p) {
    p.add("measures", measures, "Any of rms, peak and zero_crossings, with spaces between. Crossings are per sample.");
    p.add("window", window, "Length of a frame, in `unit`.").range(1e-6, Framing::max_size).words("clip");
    p.add("hop", hop, "Time from one frame to the next, in `unit`; at most the window.")
        .range(1e-6, Framing::max_size)
        .words("window");
    p.add("unit", unit, "Of window and hop.").words("seconds samples");
    p.add("framing", framing,
          "covering: a frame starts at each hop until one reaches the clip's end, and that one may be short. The "
          "others are as in stft, and may leave out the end; centred and leading frames count zeros beyond the clip.")
        .words("covering centred centred_inside leading whole");
    p.add("scale", scale,
          "Of rms and peak. decibels: 20 log10(max(x, 1e-10)), so a full-scale sine has an rms of -3.01.")
        .words("decibels linear");
    p.add("offset", offset, "Calibration: the level that full scale stands for. A linear scale gets it as a gain.")
        .unit("dB")
        .range(-200, 200);
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    require_samples(spec);
    measures_ = kernels::parse_measures<Measure>(measures, "rms peak zero_crossings");
    gain_ = std::pow(10, offset / 20);
    const Axis features{"feature", std::ssize(measures_)};
    setup.set_macs(spec.size() * features.size);
    if (is_framed()) {
      const double step = hop.word.empty() ? hop.number : window.number;
      frames_ = Framing::of(framing, window.number, step, unit, spec.sample_rate);
      if (frames_.hop > frames_.length)
        fail("hop = ", step, " is longer than window = ", window.number, ", so some samples would be in no frame");
      spec = frames_.prepare(setup);
      spec.axes.insert(spec.axes.end() - 1, features);
    } else {
      if (hop.word.empty() || framing != "covering") fail("hop and framing need frames; set window to a length too");
      if (spec.axis("time").size != any_length) setup.set_local();
      spec.axes.back() = features;
    }
    kernels::Names names = kernels::split_names(measures);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (scale == "decibels" && measures_[i] != Measure::zero_crossings) names[i] += "_db";
    }
    spec.quantity = kernels::quantity_of(names);
    setup.add_output(spec);
  }

  Index output_length(Index length) const { return frames_.output_length(length); }

  void forward(const Call& call) const {
    for_each_value(call, [&](Measure measure, const Frame& frame, Index position) {
      const double value = measured(measure, &call.input()[frame.first], frame);
      call.output()[position] = static_cast<float>(measure == Measure::zero_crossings ? value : scaled(value));
    });
  }

  /// Crossings do not change with a small step, so they pass no gradient.
  void backward(const Call& call) const {
    std::fill_n(call.input_gradient().data, call.input_gradient().size(), 0.0F);
    for_each_value(call, [&](Measure measure, const Frame& frame, Index position) {
      if (measure == Measure::zero_crossings) return;
      const float* samples = &call.input()[frame.first];
      float* gradient = &call.input_gradient()[frame.first];
      const double value = measured(measure, samples, frame);
      if (value <= least_level) return;
      const double scale_slope = scale == "linear" ? gain_ : 20 * std::numbers::log10e / value;
      const double slope = call.output_gradient()[position] * scale_slope;
      if (measure == Measure::rms) {
        kernels::add_scaled(samples, static_cast<float>(slope / (frame.length * value)), gradient, frame.count);
      } else {
        const std::span all(samples, frame.count);
        const Index loudest = std::ranges::max_element(all, {}, [](float x) { return std::abs(x); }) - all.begin();
        gradient[loudest] += static_cast<float>(samples[loudest] < 0 ? -slope : slope);
      }
    });
  }

 private:
  enum class Measure : std::uint8_t { rms, peak, zero_crossings };
  static constexpr double least_level = 1e-10;

  struct Frame {
    Index first, count;  // of its samples that lie in the input
    double length;       // with its padding
  };

  bool is_framed() const { return window.word.empty(); }

  Frame frame_of(Index row, Index frame, Index samples) const {
    if (!is_framed()) return {row * samples, samples, static_cast<double>(samples)};
    const Index first = std::clamp<Index>(frames_.start_of(frame), 0, samples - 1);
    const Index count = std::min(frames_.start_of(frame) + frames_.length, samples) - first;
    const bool is_padded = frames_.is_centred() || framing == "leading";
    return {row * samples + first, count, static_cast<double>(is_padded ? frames_.length : count)};
  }

  /// Calls body(measure, frame, position in the output).
  template <class Body>
  void for_each_value(const Call& call, const Body& body) const {
    const Extents rows = call.input().around(-1);
    const Index frames = is_framed() ? call.output().dim(-1) : 1, count = std::ssize(measures_);
    call.parallel_for(rows.outer, [&](Index row) {
      for (Index frame = 0; frame < frames; ++frame) {
        const Frame samples = frame_of(row, frame, rows.size);
        for (Index i = 0; i < count; ++i) body(measures_[i], samples, (row * count + i) * frames + frame);
      }
    });
  }

  static double measured(Measure measure, const float* samples, const Frame& frame) {
    if (measure == Measure::rms) return std::sqrt(kernels::sum_of_squares(samples, frame.count) / frame.length);
    if (measure == Measure::peak) return kernels::peak(samples, frame.count);
    return static_cast<double>(kernels::count_crossings(samples, frame.count)) / frame.length;
  }

  double scaled(double level) const {
    return scale == "linear" ? gain_ * level : 20 * std::log10(std::max(level, least_level)) + offset;
  }

  std::vector<Measure> measures_;
  Framing frames_;
  double gain_ = 1;
};

}  // namespace sonoflow::nodes
