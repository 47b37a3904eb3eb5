#pragma once

#include <cmath>
#include <sonoflow/node.hpp>

namespace sonoflow::nodes {

struct SpecAugment {
  static constexpr Info info{
      .name = "spec_augment",
      .summary =
          "SpecAugment: in training, zeroes random runs of bands and of frames in [..., frequency, time]. Normalise "
          "first, so that 0 is the mean.",
      .traits = SONO_RANDOM};

  Index masks = 2;
  double bands = 0.125, frames = 0.125;

  void parameters(Parameters& p) {
    p.add("masks", masks, "Runs on each axis.").range(0, 100);
    p.add("bands", bands, "The widest run of bands, as a share of all.").range(0, 1);
    p.add("frames", frames, "The longest run of frames, as a share of all.").range(0, 1);
  }

  static void prepare(Setup& setup) {
    setup.input().require_last({"frequency", "time"});
    setup.set_local();
    setup.add_output(setup.input());
  }

  void forward(const Call& call) const { mask(call, call.input(), call.output()); }
  void backward(const Call& call) const { mask(call, call.output_gradient(), call.input_gradient()); }

 private:
  void mask(const Call& call, Tensor in, Tensor out) const {
    std::copy_n(in.data, in.size(), out.data);
    Random random(call.random_key());
    for (Index i = 0; call.training() && i < 2 * masks; ++i) {
      const auto [outer, size, inner] = out.around(i < masks ? -2 : -1);
      const Index width = random.below(std::llround((i < masks ? bands : frames) * static_cast<double>(size)) + 1);
      const Index start = random.below(size - width + 1);
      for (Index row = 0; row < outer; ++row) std::fill_n(out.data + (row * size + start) * inner, width * inner, 0.0F);
    }
  }
};

}  // namespace sonoflow::nodes
