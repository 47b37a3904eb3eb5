#pragma once

#include <cmath>
#include <numbers>
#include <sonoflow/node.hpp>

#include "nodes/kernels/matmul.hpp"
#include "nodes/kernels/pointwise.hpp"

namespace sonoflow::nodes {

/// v[n] = sum over k of W[k, n] |X[k, n]|, where X is the DFT over time, divided by the length.
/// The DFT is a matrix product, whose gradient is the transpose.
struct TemporalTransformer {
  static constexpr Info info{
      .name = "temporal_transformer",
      .summary =
          "The temporal transformer that Chen 2019 compares with: a learned sum of the magnitudes of each feature's "
          "Fourier transform over time. [..., time, feature] becomes [..., feature]."};

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    spec.require_last({"time", "feature"});
    frames_ = spec.count(spec.rank() - 2, spec.rank() - 1);
    if (frames_ > max_frames) fail("takes at most ", max_frames, " frames, but got ", spec, "; shorten the clips");
    features_ = spec.axes.back().size;
    bins_ = frames_ / 2 + 1;
    const auto length = static_cast<double>(frames_);
    for (const double phase : {0.0, std::numbers::pi / 2}) {
      for (Index k = 0; k < bins_; ++k) {
        for (Index t = 0; t < frames_; ++t) {
          const double angle = 2 * std::numbers::pi * static_cast<double>(k * t % frames_) / length;
          basis_.push_back(static_cast<float>(std::cos(angle + phase) / length));
        }
      }
    }
    setup.add_weight("weights", {bins_, features_});
    setup.set_macs(spec.size() * 2 * bins_);
    spec.axes.erase(spec.axes.end() - 2);
    setup.add_output(spec);
  }

  void initialize(Weights weights, Random& /*unused*/) const { std::fill_n(weights[0], features_, 1.0F); }

  void forward(const Call& call) const {
    const Index size = bins_ * features_;
    float* kept = keep_spectra(call);
    std::fill_n(call.output().data, call.output().size(), 0.0F);
    for (Index row = 0; row < call.input().around(-2).outer; ++row, kept += 3 * size) {
      kernels::Matmul{2 * bins_, features_, frames_}.assign(
          {basis_.data(), frames_}, {&call.input()[row * frames_ * features_], features_}, kept, features_);
      float* magnitudes = kept + 2 * size;
      for (Index i = 0; i < size; ++i)
        magnitudes[i] = std::sqrt(kept[i] * kept[i] + kept[size + i] * kept[size + i] + 1e-12F);
      for (Index at = 0; at < size; at += features_)
        kernels::add_product(call.weight() + at, magnitudes + at, &call.output()[row * features_], features_);
    }
  }

  void backward(const Call& call) const {
    const Index size = bins_ * features_;
    const float* kept = keep_spectra(call);
    const auto slopes = call.scratch(2 * size), factors = call.scratch(size);
    for (Index row = 0; row < call.input().around(-2).outer; ++row, kept += 3 * size) {
      const float *gradient = &call.output_gradient()[row * features_], *magnitudes = kept + 2 * size;
      for (Index at = 0; at < size; at += features_) {
        if (call.weight_gradient() != nullptr)
          kernels::add_product(gradient, magnitudes + at, call.weight_gradient() + at, features_);
        kernels::multiply(gradient, call.weight() + at, &factors[at], features_);
      }
      if (!call.input_gradient()) continue;
      for (Index i = 0; i < size; ++i) factors[i] /= magnitudes[i];
      for (const Index part : {Index{0}, size}) kernels::multiply(factors.get(), kept + part, &slopes[part], size);
      kernels::Matmul{frames_, features_, 2 * bins_}.assign(
          kernels::transposed(basis_.data(), frames_), {slopes.get(), features_},
          &call.input_gradient()[row * frames_ * features_], features_);
    }
  }

 private:
  static constexpr Index max_frames = 4096;

  /// For each row: real parts, imaginary parts, magnitudes.
  float* keep_spectra(const Call& call) const {
    return call.keep(call.input().around(-2).outer * 3 * bins_ * features_);
  }

  Index frames_ = 0, features_ = 0, bins_ = 0;
  std::vector<float> basis_;  // [real, imaginary][k][t]
};

}  // namespace sonoflow::nodes
