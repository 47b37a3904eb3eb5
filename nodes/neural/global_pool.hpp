#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/pointwise.hpp"

namespace sonoflow::nodes {

struct GlobalPool {
  static constexpr Info info{.name = "global_pool",
                             .summary =
                                 "The mean over frequency, then its mean plus its maximum over time: "
                                 "[..., time, frequency, channel] becomes [..., feature]."};

  static void prepare(Setup& setup) {
    Spec spec = setup.input();
    spec.require_last({"time", "frequency", "channel"});
    setup.set_macs(spec.size());
    spec.axes.erase(spec.axes.end() - 3, spec.axes.end() - 1);
    spec.axes.back().name = "feature";
    setup.set_local();
    setup.add_output(spec);
  }

  static void forward(const Call& call) {
    for_each_feature(call, [&](Index image, Index channel, float mean, float maximum, const float* /*series*/) {
      call.output()[image * call.output().dim(-1) + channel] = mean + maximum;
    });
  }

  static void backward(const Call& call) {
    const Tensor gradient = call.input_gradient();
    const Index frames = gradient.dim(-3), bands = gradient.dim(-2), channels = gradient.dim(-1);
    std::fill_n(gradient.data, gradient.size(), 0.0F);
    for (Index row = 0; row < gradient.size() / channels; ++row) {
      kernels::add_scaled(&call.output_gradient()[row / (frames * bands) * channels],
                          1 / static_cast<float>(frames * bands), &gradient[row * channels], channels);
    }
    for_each_feature(call, [&](Index image, Index channel, float, float maximum, const float* series) {
      Index frame = 0;
      while (frame + 1 < frames && series[frame * channels] != maximum) ++frame;
      const float share = call.output_gradient()[image * channels + channel] / static_cast<float>(bands);
      for (Index band = 0; band < bands; ++band)
        gradient[((image * frames + frame) * bands + band) * channels + channel] += share;
    });
  }

 private:
  /// Calls body(image, channel, mean, maximum, its means over frequency, which lie a frame apart).
  template <class Body>
  static void for_each_feature(const Call& call, const Body& body) {
    const Tensor x = call.input();
    const Index images = x.around(-3).outer, frames = x.dim(-3), bands = x.dim(-2), channels = x.dim(-1);
    const auto means = call.zeros(images * frames * channels);
    for (Index row = 0; row < images * frames; ++row)
      kernels::add_rows(&x[row * bands * channels], bands, channels, 1 / static_cast<float>(bands),
                        &means[row * channels]);
    for (Index image = 0; image < images; ++image) {
      const float* rows = &means[image * frames * channels];
      std::vector<float> sums(channels), maxima(rows, rows + channels);
      for (const float* row = rows; row < rows + frames * channels; row += channels) {
        for (Index i = 0; i < channels; ++i) sums[i] += row[i];
        for (Index i = 0; i < channels; ++i) maxima[i] = std::max(maxima[i], row[i]);
      }
      for (Index i = 0; i < channels; ++i) body(image, i, sums[i] / static_cast<float>(frames), maxima[i], rows + i);
    }
  }
};

}  // namespace sonoflow::nodes
