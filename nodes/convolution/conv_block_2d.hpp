#pragma once

#include "nodes/convolution/conv.hpp"

namespace sonoflow::nodes {

struct ConvBlock2d : Conv {
  static constexpr Info info{
      .name = "conv_block_2d",
      .summary =
          "A conv of 3 x 3 with batch normalisation, ReLU and max pooling. It gives [..., time, frequency, channel], "
          "and takes that or [..., channel, frequency, time], where the channel axis may be missing.",
      .traits = SONO_WHOLE_BATCH};

  ConvBlock2d() {
    dimensions = {"", 2};
    pool = {2};
    norm = true;
    relu = true;
  }

  void parameters(Parameters& p) {
    p.add("channels", channels, "Output channels; multiples of 16 are fastest.").range(1, 4096);
    p.add("stride", stride, "Of the convolution: one number, or one for time and one for frequency.").range(1, 8);
    p.add("pool", pool, "Size and stride of the pooling; [1, 2] pools frequency alone. A last, short window counts.")
        .range(1, 8);
  }
};

}  // namespace sonoflow::nodes
