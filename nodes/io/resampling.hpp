// Changing the sample rate of one range of a file, with soxr.
#pragma once

#include <soxr.h>

#include <algorithm>
#include <numeric>
#include <sonoflow/host.hpp>

namespace sonoflow::nodes {

inline constexpr Index max_upsampling = 1000;

/// Gives what resampling the whole file would give for `count` samples from `start`, to rounding.
/// It reads a margin on each side, from a place where the two sample grids meet.
class RangeResampler {
 public:
  RangeResampler(const sono_media& media, Index rate, Index start, Index count)
      : from_rate_(media.rate), to_rate_(rate), count_(count) {
    const Index common = std::gcd(from_rate_, to_rate_);
    const Index from_period = from_rate_ / common, to_period = to_rate_ / common;
    const Index margin = 512 * ceil_div(to_rate_, from_rate_);  // well past soxr's filter
    const Index periods = std::max<Index>(start - margin, 0) / to_period;
    skipped_ = start - periods * to_period;
    first_input_ = periods * from_period;
    input_count_ = std::min(ceil_div((start + count + margin) * from_period, to_period), media.length) - first_input_;
  }

  Index first_input() const { return first_input_; }
  Index input_count() const { return input_count_; }

  void resample(Host host, const float* input, float* output) const {
    const auto converted = host.zeros(skipped_ + count_);
    const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
    const soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
    const soxr_error_t error =
        soxr_oneshot(static_cast<double>(from_rate_), static_cast<double>(to_rate_), 1, input, input_count_, nullptr,
                     converted.get(), skipped_ + count_, nullptr, nullptr, &quality, &one_thread);
    if (error != nullptr) fail("cannot resample from ", from_rate_, " to ", to_rate_, " Hz: ", error);
    std::copy_n(&converted[skipped_], count_, output);
  }

 private:
  Index from_rate_, to_rate_, count_;
  Index skipped_ = 0, first_input_ = 0, input_count_ = 0;
};

}  // namespace sonoflow::nodes
