#pragma once

#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/signal/framing.hpp"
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
  bool remove_dc = false;
  double preemphasis = 0;
  double gain = 1;

  void parameters(Parameters& p) {
    p.add("window", window, "Length of a frame, in `unit`.").range(1e-6, max_size);
    p.add("hop", hop, "Time from one frame to the next, in `unit`.").range(1e-6, max_size);
    p.add("unit", unit, "Of window and hop. In seconds they suit any sample rate.").words("seconds samples");
    p.add("fft", fft, "Size of the transform. auto: the power of two that holds the window.")
        .unit("samples")
        .range(2, max_size)
        .words("auto");
    p.add("taper", taper, "Shape of the window. povey: Kaldi's, a symmetric Hann window to the power 0.85.")
        .words("hann hamming povey rectangle");
    p.add("symmetric", symmetric, "A symmetric window, as in MATLAB, rather than a periodic one, as in librosa.");
    p.add("framing", framing,
          "For N samples. centred: 1 + floor(N / hop) frames centred on multiples of the hop, as in librosa. "
          "centred_inside: ceil(N / hop) of those. leading: floor(N / hop) frames that start there. "
          "whole: only frames that need no padding, as with Kaldi's snip-edges. There is always at least one.")
        .words(Framing::kinds);
    p.add("padding", padding, "What lies beyond the clip. mirror does not repeat the edge sample.")
        .words("zeros mirror");
    p.add("scale", scale, "power: |X|^2. magnitude: |X|. density: one-sided power per hertz.")
        .words("power magnitude density");
    p.add("remove_dc", remove_dc, "Subtract each frame's mean, before any pre-emphasis, as in Kaldi.");
    p.add("preemphasis", preemphasis,
          "Within each frame, x[i] - this * x[i - 1], as in HTK and Kaldi; x[0] is its own predecessor.")
        .range(0, 1);
    p.add("gain", gain, "Multiplies the samples. 32768 gives the 16-bit scale that Kaldi and HTK work in.")
        .range(1e-6, 1e10);
  }

  void prepare(Setup& setup) {
    require_samples(setup.input());
    const double rate = setup.input().sample_rate;
    frames_ = Framing::of(framing, window, hop, unit, rate);
    const Index length = frames_.length;
    size_ = fft.word.empty() ? fft.number : static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(length)));
    if (size_ < length) fail("fft = ", size_, " is shorter than the window of ", length, " samples");
    make_taper(length, rate);
    // librosa centres the window in the transform, and that on the frame's position.
    if (frames_.is_centred()) frames_.lead = size_ / 2 - (size_ - length) / 2;
    spectrum_ = {size_, scale == "magnitude"};

    Spec spec = frames_.prepare(setup);
    spec.axes.push_back({"frequency", spectrum_.bins(), rate / static_cast<double>(size_)});
    spec.quantity = scale == "magnitude" ? "magnitude" : "power";
    setup.add_output(spec);
    setup.set_macs(spec.size() / spectrum_.bins() * size_ * std::bit_width(static_cast<std::uint64_t>(size_)));
  }

  Index output_length(Index length) const { return frames_.output_length(length); }

  void forward(const Call& call) const {
    const Tensor in = call.input(), out = call.output();
    const Index samples = in.dim(-1), frames = out.dim(-2), bins = out.dim(-1);
    call.parallel_pieces(out.size() / bins, ceil_div(samples_per_piece, size_), [&](Index first, Index count) {
      const auto frame = call.zeros(size_);
      const auto scratch = call.scratch(spectrum_.scratch_size());
      for (Index row = first; row < first + count; ++row) {
        cut_frame(&in[row / frames * samples], samples, frames_.start_of(row % frames), frame.get());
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
  static constexpr Index max_size = Framing::max_size;
  static constexpr Index samples_per_piece = Index{1} << 18;

  void make_taper(Index length, double rate) {
    constexpr double povey_exponent = 0.85;
    const bool is_povey = taper == "povey";
    const double swing = taper == "rectangle" ? 0 : taper == "hamming" ? 0.46 : 0.5;
    const double step = 2 * std::numbers::pi / static_cast<double>(symmetric || is_povey ? length - 1 : length);
    double energy = 0;
    for (Index i = 0; i < length; ++i) {
      double value = 1 - swing - swing * std::cos(step * static_cast<double>(i));
      if (is_povey) value = std::pow(value, povey_exponent);
      taper_.push_back(static_cast<float>(gain * value));
      energy += value * value;
    }
    if (scale != "density") return;
    for (float& value : taper_) value *= static_cast<float>(std::sqrt(2 / (rate * energy)));
  }

  /// The tapered samples from `start` on, which may reach past either end of the signal.
  void cut_frame(const float* signal, Index samples, Index start, float* frame) const {
    const Index length = std::ssize(taper_);
    if (preemphasis == 0 && !remove_dc && start >= 0 && start + length <= samples) {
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
    if (remove_dc) {
      const auto mean = static_cast<float>(std::reduce(frame, frame + length, 0.0) / static_cast<double>(length));
      for (Index i = 0; i < length; ++i) frame[i] -= mean;
    }
    if (preemphasis > 0) {
      const auto factor = static_cast<float>(preemphasis);
      for (Index i = length - 1; i > 0; --i) frame[i] -= factor * frame[i - 1];
      frame[0] *= static_cast<float>(1 - preemphasis);
    }
    kernels::multiply(frame, taper_.data(), frame, length);
  }

  Framing frames_;
  Index size_ = 0;
  std::vector<float> taper_;
  kernels::Spectrum spectrum_;
};

}  // namespace sonoflow::nodes
