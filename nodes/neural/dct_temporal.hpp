#pragma once

#include <cmath>
#include <numbers>
#include <sonoflow/node.hpp>

#include "nodes/kernels/product/matmul.hpp"
#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

/// Chen 2019, section 3. For a chunk X and the orthonormal DCT-II matrix C, a map M becomes
/// C^T (W * (C M)), element by element in W. The maps are X and (X - its mean over time)^2.
struct DctTemporal {
  static constexpr Info info{
      .name = "dct_temporal",
      .summary =
          "Chen 2019's DCT temporal module, without its closing dense layer: filters chunks of "
          "[..., time, feature] by learned weights on their DCT. The last frame fills a partial chunk."};

  Index chunk = 18;
  bool variance = true;

  void parameters(Parameters& p) {
    p.add("chunk", chunk, "Length of a chunk; it shrinks to fit a shorter clip.").unit("frames").range(1, 1024);
    p.add("variance", variance, "Also filter the squared distance from the chunk's mean, which doubles the features.");
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    require_frames(spec);
    const Index frames = spec.axis("time").size;
    length_ = frames == any_length ? chunk : std::min(chunk, frames);
    features_ = spec.axes.back().size;
    width_ = variance ? 2 * features_ : features_;
    const auto length = static_cast<double>(length_);
    for (Index k = 0; k < length_; ++k) {
      for (Index t = 0; t < length_; ++t) {
        const double angle = std::numbers::pi * (static_cast<double>(t) + 0.5) * static_cast<double>(k) / length;
        basis_.push_back(static_cast<float>(std::sqrt((k == 0 ? 1 : 2) / length) * std::cos(angle)));
      }
    }
    spec.axes.back() = {"feature", width_};
    setup.add_weight("weights", {length_, width_});
    setup.set_macs(spec.size() * 2 * length_);
    setup.add_output(spec);
  }

  void initialize(Weights weights, Random& /*unused*/) const { std::fill_n(weights[0], length_ * width_, 1.0F); }

  void forward(const Call& call) const {
    const Index size = length_ * width_;
    const auto maps = call.scratch(size), centred = call.scratch(length_ * features_);
    float* spectrum = keep_spectra(call);
    for_each_chunk(call, [&](Index first, Index used) {
      const float* x = &call.input()[first * features_];
      if (variance) centre(x, used, centred.get());
      for (Index t = 0; t < length_; ++t) {
        std::copy_n(x + std::min(t, used - 1) * features_, features_, &maps[t * width_]);
        const float* distance = &centred[t * features_];
        if (variance) kernels::multiply(distance, distance, &maps[t * width_ + features_], features_);
      }
      to_spectrum(maps.get(), length_, spectrum);
      kernels::multiply(spectrum, call.weight(), maps.get(), size);
      to_frames(maps.get(), used, &call.output()[first * width_]);
      spectrum += size;
    });
  }

  void backward(const Call& call) const {
    const Index size = length_ * width_;
    const auto slopes = call.scratch(size), maps = call.scratch(size);
    const float* spectrum = keep_spectra(call);
    for_each_chunk(call, [&](Index first, Index used) {
      to_spectrum(&call.output_gradient()[first * width_], used, slopes.get());
      if (call.weight_gradient() != nullptr) kernels::add_product(slopes.get(), spectrum, call.weight_gradient(), size);
      spectrum += size;
      if (!call.input_gradient()) return;
      kernels::multiply(slopes.get(), call.weight(), slopes.get(), size);
      to_frames(slopes.get(), length_, maps.get());
      if (variance) add_variance_gradient(&call.input()[first * features_], used, slopes.get(), maps.get());
      float* out = &call.input_gradient()[first * features_];
      for (Index t = 0; t < used; ++t) std::copy_n(&maps[t * width_], features_, out + t * features_);
      for (Index t = used; t < length_; ++t) {
        kernels::add_scaled(&maps[t * width_], 1, out + (used - 1) * features_, features_);
      }
    });
  }

 private:
  /// Calls body(first frame, frames that the chunk really has).
  template <class Body>
  void for_each_chunk(const Call& call, const Body& body) const {
    const Extents frames = call.input().around(-2);
    for (Index row = 0; row < frames.outer; ++row) {
      for (Index t = 0; t < frames.size; t += length_) body(row * frames.size + t, std::min(length_, frames.size - t));
    }
  }

  float* keep_spectra(const Call& call) const {
    const Extents frames = call.input().around(-2);
    return call.keep(frames.outer * ceil_div(frames.size, length_) * length_ * width_);
  }

  void to_spectrum(const float* frames, Index used, float* spectrum) const {
    kernels::Matmul{length_, width_, used}.assign({basis_.data(), length_}, {frames, width_}, spectrum, width_);
  }

  void to_frames(const float* spectrum, Index used, float* frames) const {
    kernels::Matmul{used, width_, length_}.assign(kernels::transposed(basis_.data(), length_), {spectrum, width_},
                                                  frames, width_);
  }

  /// Fills a chunk of [length][features] from `used` rows of x, and takes away its mean over time.
  void centre(const float* x, Index used, float* centred) const {
    std::fill_n(centred, features_, 0.0F);  // row 0 holds minus the mean until its own turn
    const auto row = [&](Index t) { return x + std::min(t, used - 1) * features_; };
    for (Index t = 0; t < length_; ++t)
      kernels::add_scaled(row(t), -1 / static_cast<float>(length_), centred, features_);
    for (Index t = length_ - 1; t >= 0; --t) {
      if (t > 0) std::copy_n(centred, features_, centred + t * features_);
      kernels::add_scaled(row(t), 1, centred + t * features_, features_);
    }
  }

  /// Moves the gradient of the second map, in `maps`, onto the first. `scratch` is a chunk of maps in size.
  void add_variance_gradient(const float* x, Index used, float* scratch, float* maps) const {
    float* products = scratch;
    float* centred = scratch + length_ * features_;
    centre(x, used, products);
    for (Index t = 0; t < length_; ++t) {
      kernels::multiply(products + t * features_, maps + t * width_ + features_, products + t * features_, features_);
    }
    centre(products, length_, centred);
    for (Index t = 0; t < length_; ++t) kernels::add_scaled(centred + t * features_, 2, maps + t * width_, features_);
  }

  Index length_ = 0, features_ = 0;
  Index width_ = 0;           // of the maps, side by side
  std::vector<float> basis_;  // [k][t]
};

}  // namespace sonoflow::nodes
