#pragma once

#include <bit>
#include <cmath>
#include <numbers>
#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/signal/spectrum.hpp"

namespace sonoflow::nodes {

struct Stft {
  static constexpr Info info{.name = "stft",
                             .summary = "Short-time spectra: samples of [..., time] become [..., time, frequency]."};

  double window = 0.04;
  double hop = 0.02;
  std::string unit = "seconds";
  NumberOr<Index> fft{"auto"};
  std::string taper = "hann";
  bool symmetric = false;
  std::string framing = "centred";
  std::string padding = "zeros";
  std::string scale = "power";
  double preemphasis = 0;

  void parameters(Parameters& p) {
    p.add("window", window, "Length of a frame, in `unit`.").range(1e-6, max_size);
    p.add("hop", hop, "Time from one frame to the next, in `unit`.").range(1e-6, max_size);
    p.add("unit", unit, "Of window and hop. In seconds they suit any sample rate.").words("seconds samples");
    p.add("fft", fft, "Size of the transform. auto: the power of two that holds the window.")
        .unit("samples")
        .range(2, max_size)
        .words("auto");
    p.add("taper", taper, "Shape of the window.").words("hann hamming rectangle");
    p.add("symmetric", symmetric, "A symmetric window, as in MATLAB, rather than a periodic one, as in librosa.");
    p.add("framing", framing,
          "For N samples. centred: 1 + floor(N / hop) frames centred on multiples of the hop, as in librosa. "
          "centred_inside: ceil(N / hop) of those. leading: floor(N / hop) frames that start there. "
          "whole: only frames that need no padding. There is always at least one.")
        .words("centred centred_inside leading whole");
    p.add("padding", padding, "What lies beyond the clip. mirror does not repeat the edge sample.")
        .words("zeros mirror");
    p.add("scale", scale, "power: |X|^2. magnitude: |X|. density: one-sided power per hertz.")
        .words("power magnitude density");
    p.add("preemphasis", preemphasis,
          "Within each frame, x[i] - this * x[i - 1], as in HTK; x[0] is its own predecessor.")
        .range(0, 1);
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    spec.require_last({"time"});
    if (spec.quantity != "samples") fail("needs audio samples, but got ", spec.quantity, " values of ", spec);
    const double rate = spec.sample_rate, samples_per_unit = unit == "seconds" ? rate : 1;
    const Index length = std::llround(window * samples_per_unit);
    hop_ = std::llround(hop * samples_per_unit);
    if (length < 2 || length > max_size || hop_ < 1) {
      fail("a window of ", length, " samples and a hop of ", hop_, " are out of range: 2 to ", max_size,
           ", and at least 1; both were read as ", unit, " (see `unit`)");
    }
    size_ = fft.word.empty() ? fft.number : static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(length)));
    if (size_ < length) fail("fft = ", size_, " is shorter than the window of ", length, " samples");
    make_taper(length, rate);
    // librosa centres the window in the transform, and that on the frame's position.
    lead_ = framing.starts_with("centred") ? size_ / 2 - (size_ - length) / 2 : 0;
    spectrum_ = {size_, scale == "magnitude"};

    Axis& time = spec.axis("time");
    any_time_ = time.size == any_length;
    if (!any_time_) time.size = frame_count(time.size);
    time.step = static_cast<double>(hop_) / rate;
    // A frame stands for one hop around the middle of its window.
    const double middle = framing.starts_with("centred") ? 0 : static_cast<double>(length) / 2 / rate;
    time.origin += middle - time.step / 2;
    spec.axes.push_back({"frequency", spectrum_.bins(), rate / static_cast<double>(size_)});
    spec.quantity = scale == "magnitude" ? "magnitude" : "power";
    setup.set_local("time", hop_, lead_, std::max<Index>(length - lead_ - hop_, 0));
    setup.add_output(spec);
    setup.set_macs(spec.size() / spectrum_.bins() * size_ * std::bit_width(static_cast<std::uint64_t>(size_)));
  }

  Index output_length(Index length) const { return any_time_ ? frame_count(length) : length; }

  void forward(const Call& call) const {
    const Tensor in = call.input(), out = call.output();
    const Index samples = in.dim(-1), frames = out.dim(-2), bins = out.dim(-1);
    call.parallel_pieces(out.size() / bins, ceil_div(samples_per_piece, size_), [&](Index first, Index count) {
      const auto frame = call.zeros(size_);
      const auto scratch = call.scratch(spectrum_.scratch_size());
      for (Index row = first; row < first + count; ++row) {
        cut_frame(&in[row / frames * samples], samples, row % frames * hop_ - lead_, frame.get());
        float* levels = &out[row * bins];
        spectrum_(frame.get(), scratch.get(), levels);
        if (scale == "density") {  // these two bins have no negative twin
          levels[0] /= 2;
          if (size_ % 2 == 0) levels[bins - 1] /= 2;
        }
      }
    });
  }

 private:
  static constexpr Index max_size = Index{1} << 22;
  static constexpr Index samples_per_piece = Index{1} << 18;

  Index frame_count(Index samples) const {
    if (framing == "centred") return 1 + samples / hop_;
    if (framing == "centred_inside") return ceil_div(samples, hop_);
    if (framing == "leading") return std::max<Index>(samples / hop_, 1);
    return 1 + std::max<Index>(samples - std::ssize(taper_), 0) / hop_;
  }

  void make_taper(Index length, double rate) {
    const double swing = taper == "hann" ? 0.5 : taper == "hamming" ? 0.46 : 0;
    const double step = 2 * std::numbers::pi / static_cast<double>(symmetric ? length - 1 : length);
    double energy = 0;
    for (Index i = 0; i < length; ++i) {
      const double value = 1 - swing - swing * std::cos(step * static_cast<double>(i));
      taper_.push_back(static_cast<float>(value));
      energy += value * value;
    }
    if (scale != "density") return;
    for (float& value : taper_) value *= static_cast<float>(std::sqrt(2 / (rate * energy)));
  }

  /// The tapered samples from `start` on, which may reach past either end of the signal.
  void cut_frame(const float* signal, Index samples, Index start, float* frame) const {
    const Index length = std::ssize(taper_);
    if (preemphasis == 0 && start >= 0 && start + length <= samples) {
      kernels::multiply(signal + start, taper_.data(), frame, length);
      return;
    }
    const bool mirror = padding == "mirror";
    const Index period = std::max<Index>(2 * (samples - 1), 1);
    for (Index i = 0, run = 0; i < length; i += run) {
      const Index at = mirror ? ((start + i) % period + period) % period : start + i;
      if (at >= 0 && at < samples) {
        run = std::min(length - i, samples - at);
        std::copy_n(signal + at, run, frame + i);
      } else if (mirror) {
        run = std::min(length - i, period - at);
        std::reverse_copy(signal + period - at - run + 1, signal + period - at + 1, frame + i);
      } else {
        run = at < 0 ? std::min(length - i, -at) : length - i;
        std::fill_n(frame + i, run, 0.0F);
      }
    }
    if (preemphasis > 0) {
      const auto factor = static_cast<float>(preemphasis);
      for (Index i = length - 1; i > 0; --i) frame[i] -= factor * frame[i - 1];
      frame[0] *= static_cast<float>(1 - preemphasis);
    }
    kernels::multiply(frame, taper_.data(), frame, length);
  }

  bool any_time_ = false;  // else an axis of any length is another, such as the segments
  Index hop_ = 0, size_ = 0;
  Index lead_ = 0;  // samples of a frame that come before its position
  std::vector<float> taper_;
  kernels::Spectrum spectrum_;
};

}  // namespace sonoflow::nodes
