#pragma once

#include "nodes/convolution/convolution_layer.hpp"

namespace sonoflow::nodes {

struct Conv {
  static constexpr Info info{
      .name = "conv",
      .summary =
          "A convolution over time and frequency, or over time alone, as PyTorch's; then batch normalisation, ReLU and "
          "max pooling if asked. It gives [..., time, frequency, channel] or [..., time, channel], and takes those, "
          "a spectrogram or samples. A list has an entry for time and one for frequency; a number serves both.",
      .traits = SONO_WHOLE_BATCH};

  NumberOr<Index> channels{"", 32}, groups{"", 1}, dimensions{"auto", 0};
  std::vector<Index> kernel{3}, stride{1}, dilation{1}, padding{}, pool{1};
  bool causal = false, bias = true, norm = false, relu = false;

  void parameters(Parameters& p) {
    constexpr double longest = 1 << 16;
    p.add("channels", channels, "Output channels; multiples of 16 are fastest. same: as many as the input has.")
        .range(1, 1 << 16)
        .words("same");
    p.add("kernel", kernel, "Taps along each axis.").range(1, longest);
    p.add("stride", stride, "Steps from one output to the next.").range(1, longest);
    p.add("dilation", dilation, "Steps from one tap to the next.").range(1, longest);
    p.add("padding", padding, "Zeros on each side. With an empty list, a stride of 1 keeps the size.")
        .range(0, longest);
    p.add("causal", causal, "Put all the zeros in time at the start, so that no step sees a later one.");
    p.add("groups", groups, "Sets of channels that do not mix. depthwise: one for each input channel.")
        .range(1, 1 << 16)
        .words("depthwise");
    p.add("dimensions", dimensions,
          "1: over time, with the axis beside it as the channels, even if that is frequency. auto: 2 if the input "
          "has a frequency axis.")
        .range(1, 2)
        .words("auto");
    p.add("bias", bias, "Add a bias to each channel. With norm, the normalisation's shift is the bias.");
    p.add("norm", norm, "Follow with batch normalisation of each channel.");
    p.add("relu", relu, "Follow with ReLU.");
    p.add("pool", pool, "Size and stride of the max pooling that comes last; a last, short window counts.")
        .range(1, longest);
  }

  void prepare(Setup& setup);
  Index output_length(Index length) const;

  void initialize(Weights weights, Random& random) const { layer_.initialize(weights, random); }
  kernels::Convolution bind(Host host, Weights weights) const { return layer_.bind(host, weights); }
  void forward(const Call& call) const { layer_.forward(call); }
  void backward(const Call& call) const { layer_.backward(call); }

 private:
  Index entry(const char* key, const std::vector<Index>& values, int axis) const;
  kernels::ConvolutionAxis axis_of(int axis, Index size) const;
  void choose_channels(const Spec& input);

  ConvolutionLayer layer_;
  bool any_time_ = false;
};

}  // namespace sonoflow::nodes
