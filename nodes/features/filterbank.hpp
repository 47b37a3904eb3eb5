#pragma once

#include <sonoflow/node.hpp>

#include "nodes/features/filter_design.hpp"

namespace sonoflow::nodes {

struct Filterbank {
  static constexpr Info info{
      .name = "filterbank",
      .summary = "Sums spectra of [..., time, frequency] under mel or wavelet filters, into [..., frequency, time]."};

  std::string filters = "slaney";
  Index bands = 128;
  double low = 0;
  NumberOr<double> high{"nyquist"};
  std::string normalize = "area";
  Index per_octave = 9;
  double span = 16384.0 / 44100;
  std::string weights = "fixed";

  void parameters(Parameters& p) {
    p.add("filters", filters,
          "slaney: librosa's mel triangles. htk: triangles that are straight on HTK's mel scale, as Kaldi's are. "
          "wavelet: Chen 2019's Gaussians; 92 of them at 44.1 kHz.")
        .words("slaney htk wavelet");
    p.add("bands", bands, "Mel: the number of filters.").range(1, 4096);
    p.add("low", low, "Mel: the lowest edge.").unit("Hz").range(0, 500'000);
    p.add("high", high, "Mel: the highest edge; it stops at Nyquist.").unit("Hz").range(1, 500'000).words("nyquist");
    p.add("normalize", normalize, "Mel: give each filter an area of 1, or a peak of 1.").words("area peak");
    p.add("per_octave", per_octave, "Wavelet: filters in an octave.").range(2, 96);
    p.add("span", span, "Wavelet: duration of the longest; lower filters are evenly spaced.").unit("s").range(1e-3, 60);
    p.add("weights", weights,
          "tuned: training starts from the filters' shapes. scratch: from 1 plus noise of 0.1. "
          "A filter keeps its range of bins and stays non-negative.")
        .words("fixed tuned scratch");
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    spec.require_last({"time", "frequency"});
    const Axis bins = spec.axis("frequency"), time = spec.axis("time");
    if (bins.step <= 0 || (spec.quantity != "power" && spec.quantity != "magnitude")) {
      fail("needs power or magnitude on the even bins of an stft, but got ", spec.quantity, " values of ", spec);
    }
    filters_ = design(bins, spec.sample_rate);
    warn_of_unused(setup);
    const auto empty = std::ranges::count(filters_.bands, 0, &kernels::Band::size);
    if (empty > 0) setup.warn(empty, " filters fall between the spectrum's bins and stay empty; use a larger fft");
    if (weights != "fixed") {
      setup.add_weight("weights", {std::ssize(filters_.weights)}, weights == "tuned" ? SONO_TUNED : SONO_LEARNED);
    }
    setup.set_macs(spec.size() / bins.size * std::ssize(filters_.weights));
    spec.axes[spec.rank() - 2] = {"frequency", std::ssize(filters_.bands), 0, filters_.centres};
    spec.axes.back() = time;
    setup.set_local();
    setup.add_output(spec);
  }

  void initialize(Weights values, Random& random) const {
    for (std::size_t i = 0; i < filters_.weights.size(); ++i) {
      values[0][i] = weights == "tuned" ? filters_.weights[i] : static_cast<float>(1 + 0.1 * random.normal());
    }
  }

  void constrain(Weights values) const {
    for (float& value : std::span(values[0], filters_.weights.size())) value = value < 0 ? 0 : value;
  }

  void forward(const Call& call) const {
    const Tensor in = call.input(), out = call.output();
    const auto [rows, frames, bins] = in.around(-2);
    const Index piece = ceil_div(values_per_piece, 16 * bins) * 16, pieces = ceil_div(frames, piece);
    call.parallel_for(rows * pieces, [&](Index i) {
      const Index row = i / pieces, first = i % pieces * piece;
      const kernels::BandedProduct product{filters_.bands, std::min(piece, frames - first), bins, frames};
      product.apply(current(call), &in[(row * frames + first) * bins], &out[row * out.dim(-2) * frames + first]);
    });
  }

  void backward(const Call& call) const {
    const Tensor in = call.input(), out = call.output_gradient();
    const auto [rows, frames, bins] = in.around(-2);
    const kernels::BandedProduct product{filters_.bands, frames, bins, frames};
    for (Index row = 0; row < rows; ++row) {
      const float* gradient = &out[row * out.dim(-2) * frames];
      if (weights != "fixed" && call.weight_gradient() != nullptr) {
        product.add_weight_gradient(&in[row * frames * bins], gradient, call.weight_gradient());
      }
      if (call.input_gradient()) {
        product.spectrum_gradient(current(call), gradient, &call.input_gradient()[row * frames * bins]);
      }
    }
  }

 private:
  static constexpr Index values_per_piece = Index{1} << 19;

  /// A graph may keep the keys of one kind of filter when it is switched to the other, so this is no error.
  void warn_of_unused(const Setup& setup) const {
    const Filterbank usual;
    if (filters != "wavelet") {
      if (per_octave != usual.per_octave || span != usual.span) setup.warn("mel filters ignore per_octave and span");
    } else if (bands != usual.bands || low != usual.low || high.word.empty() || normalize != usual.normalize) {
      setup.warn("wavelet filters ignore bands, low, high and normalize; per_octave and span shape them");
    }
  }

  kernels::Filters design(const Axis& bins, double rate) const {
    if (filters == "wavelet") return kernels::wavelet_filters(per_octave, span, rate, bins);
    const double top = high.word.empty() ? std::min(high.number, rate / 2) : rate / 2;
    if (low >= top) fail("low = ", low, " Hz must be below the highest edge, ", top, " Hz");
    return kernels::mel_filters({bands, low, top, filters == "htk", normalize == "area"}, bins);
  }

  const float* current(const Call& call) const { return weights == "fixed" ? filters_.weights.data() : call.weight(); }

  kernels::Filters filters_;
};

}  // namespace sonoflow::nodes
