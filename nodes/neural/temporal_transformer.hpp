#pragma once

#include <cmath>
#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/neural/time_transform.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

/// v[n] = sum over k of W[k, n] |X[k, n]|, where X is the DFT over time, divided by the length.
struct TemporalTransformer {
  static constexpr Info info{
      .name = "temporal_transformer",
      .summary =
          "The temporal transformer that Chen 2019 compares with: a learned sum of the magnitudes of each feature's "
          "Fourier transform over time. [..., time, feature] becomes [..., feature]."};

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    require_frames(spec);
    frames_ = spec.count(spec.rank() - 2, spec.rank() - 1);
    if (frames_ > max_frames) fail("takes at most ", max_frames, " frames, but got ", spec, "; shorten the clips");
    features_ = spec.axes.back().size;
    bins_ = frames_ / 2 + 1;
    transform_ = {frames_, features_};
    setup.add_weight("weights", {bins_, features_});
    setup.set_macs(spec.size() * transform_.products_per_value());
    spec.axes.erase(spec.axes.end() - 2);
    setup.add_output(spec);
  }

  void initialize(Weights weights, Random& /*unused*/) const { std::fill_n(weights[0], features_, 1.0F); }

  void forward(const Call& call) const {
    float* spectrum = keep_spectra(call);
    const auto magnitudes = call.scratch(features_);
    std::fill_n(call.output().data, call.output().size(), 0.0F);
    for (Index row = 0; row < call.input().around(-2).outer; ++row, spectrum += transform_.size()) {
      transform_.forward(call, &call.input()[row * frames_ * features_], spectrum);
      for (Index bin = 0; bin < bins_; ++bin) {
        find_magnitudes(spectrum, bin, magnitudes.get());
        kernels::add_product(call.weight() + bin * features_, magnitudes.get(), &call.output()[row * features_],
                             features_);
      }
    }
  }

  void backward(const Call& call) const {
    const float* spectrum = keep_spectra(call);
    const auto slopes = call.zeros(transform_.size()), magnitudes = call.scratch(features_),
               factors = call.scratch(features_);
    for (Index row = 0; row < call.input().around(-2).outer; ++row, spectrum += transform_.size()) {
      const float* gradient = &call.output_gradient()[row * features_];
      for (Index bin = 0; bin < bins_; ++bin) {
        find_magnitudes(spectrum, bin, magnitudes.get());
        if (call.weight_gradient() != nullptr)
          kernels::add_product(gradient, magnitudes.get(), call.weight_gradient() + bin * features_, features_);
        kernels::multiply(gradient, call.weight() + bin * features_, factors.get(), features_);
        for (Index i = 0; i < features_; ++i) factors[i] /= magnitudes[i];
        for (const Index at : {transform_.real_at(bin), transform_.imaginary_at(bin)})
          kernels::multiply(factors.get(), spectrum + at, &slopes[at], features_);
      }
      if (call.input_gradient())
        transform_.backward(call, slopes.get(), &call.input_gradient()[row * frames_ * features_]);
    }
  }

 private:
  static constexpr Index max_frames = 4096;

  float* keep_spectra(const Call& call) const { return call.keep(call.input().around(-2).outer * transform_.size()); }

  void find_magnitudes(const float* spectrum, Index bin, float* out) const {
    const float *real = spectrum + transform_.real_at(bin), *imaginary = spectrum + transform_.imaginary_at(bin);
    for (Index i = 0; i < features_; ++i) out[i] = std::sqrt(real[i] * real[i] + imaginary[i] * imaginary[i] + 1e-12F);
  }

  Index frames_ = 0, features_ = 0, bins_ = 0;
  kernels::TimeTransform transform_;
};

}  // namespace sonoflow::nodes
