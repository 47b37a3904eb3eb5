#pragma once

#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/signal/framing.hpp"
#include "nodes/signal/pitch_classes.hpp"

namespace sonoflow::nodes {

struct Chroma {
  static constexpr Info info{.name = "chroma",
                             .summary =
                                 "Folds spectra into [..., feature, time], with the twelve pitch classes from C. After "
                                 "an stft it is librosa's "
                                 "chroma_stft, and after a cqt its chroma_cqt, both with a given tuning."};

  double tuning = 0;
  std::string normalize = "max";

  void parameters(Parameters& p) {
    p.add("tuning", tuning, "Of the music, from A at 440 Hz. It is not estimated.").unit("semitones").range(-0.5, 0.5);
    p.add("normalize", normalize, "max: each frame is divided by its strongest class, unless it is silent.")
        .words("max none");
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    const bool follows_stft = spec.ends_with({"time", "frequency"}) && spec.axis("frequency").step > 0;
    const bool follows_cqt = spec.ends_with({"frequency", "time"}) && has_even_ratios(spec.axis("frequency").centres);
    if (!is_spectral(spec) || (!follows_stft && !follows_cqt))
      fail("needs a power or a magnitude straight from an stft or a cqt, but got ", describe_values(spec));
    const Axis bins = spec.axis("frequency"), time = spec.axis("time");
    bins_ = bins.size;
    if (follows_stft) {
      filters_ = kernels::chroma_filters(bins, tuning);
    } else {
      for (const double centre : bins.centres) class_of_bin_.push_back(kernels::pitch_class_of(centre, tuning));
    }
    setup.set_macs(spec.size() * (follows_stft ? classes : 1));
    spec.axes[spec.rank() - 2] = {"feature", classes};
    spec.axes.back() = time;
    spec.quantity = "(C, C#, D, D#, E, F, F#, G, G#, A, A#, B)";
    setup.set_local();
    setup.add_output(spec);
  }

  void forward(const Call& call) const {
    const Tensor out = call.output();
    const Index frames = out.dim(-1), maps = out.around(-2).outer;
    float* divisors = call.keep(maps * frames);
    call.parallel_for(maps, [&](Index map) {
      float* folded = &out[map * classes * frames];
      fold(&call.input()[map * bins_ * frames], frames, folded);
      if (normalize == "max") divide_by_strongest(folded, frames, divisors + map * frames);
    });
  }

  void backward(const Call& call) const {
    const Tensor out = call.output();
    const Index frames = out.dim(-1), maps = out.around(-2).outer;
    const float* divisors = call.keep(maps * frames);
    const auto gradient = call.scratch(classes * frames);
    for (Index map = 0; map < maps; ++map) {
      const Index first = map * classes * frames;
      std::copy_n(&call.output_gradient()[first], classes * frames, gradient.get());
      if (normalize == "max") undo_division(&out[first], divisors + map * frames, frames, gradient.get());
      unfold(gradient.get(), frames, &call.input_gradient()[map * bins_ * frames]);
    }
  }

 private:
  static constexpr Index classes = kernels::pitch_classes;
  static constexpr float silence = 1e-30F;

  static bool has_even_ratios(const std::vector<double>& centres) {
    for (std::size_t i = 2; i < centres.size(); ++i) {
      if (std::abs(centres[i] / centres[i - 1] - centres[1] / centres[0]) > 1e-6) return false;
    }
    return !centres.empty() && centres[0] > 0;
  }

  kernels::BandedProduct product(Index frames) const { return {filters_.bands, frames, bins_, frames}; }

  void fold(const float* spectra, Index frames, float* folded) const {
    if (class_of_bin_.empty()) return product(frames).apply(filters_.weights.data(), spectra, folded);
    std::fill_n(folded, classes * frames, 0.0F);
    for (Index bin = 0; bin < bins_; ++bin)
      kernels::add_scaled(spectra + bin * frames, 1, folded + class_of_bin_[bin] * frames, frames);
  }

  /// The transpose of `fold`.
  void unfold(const float* folded, Index frames, float* spectra) const {
    if (class_of_bin_.empty()) return product(frames).spectrum_gradient(filters_.weights.data(), folded, spectra);
    for (Index bin = 0; bin < bins_; ++bin)
      std::copy_n(folded + class_of_bin_[bin] * frames, frames, spectra + bin * frames);
  }

  /// Also writes each frame's strongest value.
  static void divide_by_strongest(float* folded, Index frames, float* strongest) {
    std::fill_n(strongest, frames, 0.0F);
    for (const float* row = folded; row < folded + classes * frames; row += frames) {
      for (Index t = 0; t < frames; ++t) strongest[t] = std::max(strongest[t], row[t]);
    }
    for (float* row = folded; row < folded + classes * frames; row += frames) {
      for (Index t = 0; t < frames; ++t) row[t] /= strongest[t] > silence ? strongest[t] : 1;
    }
  }

  /// Takes `gradient` back through `divide_by_strongest`, in place.
  static void undo_division(const float* divided, const float* strongest, Index frames, float* gradient) {
    for (Index t = 0; t < frames; ++t) {
      if (strongest[t] <= silence) continue;
      Index winner = t;
      float through_divisor = 0;
      for (Index i = t; i < classes * frames; i += frames) {
        if (divided[i] > divided[winner]) winner = i;
        gradient[i] /= strongest[t];
        through_divisor += gradient[i] * divided[i];
      }
      gradient[winner] -= through_divisor;
    }
  }

  Index bins_ = 0;
  kernels::Filters filters_;         // after an stft
  std::vector<Index> class_of_bin_;  // after a cqt
};

}  // namespace sonoflow::nodes
