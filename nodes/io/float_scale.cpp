#include "nodes/io/float_scale.hpp"

#include <cmath>

#include "nodes/io/samples.hpp"

namespace sonoflow::nodes {
namespace {

/// A few short stretches settle it for nearly every ordinary file: they hold sound, and it stays below 1.
bool looks_ordinary(const sono_media& media, const FrameSource& read) {
  constexpr Index places = 8, frames_at_each = 512;
  constexpr float quietest_sound = 1e-6F;
  float peak = 0;
  for (Index place = 0; place < places; ++place) {
    const Index start = media.length * (2 * place + 1) / (2 * places);
    read(start, std::min(frames_at_each, media.length - start), [&](const float* block, Index frames) {
      peak = std::max(peak, kernels::peak(block, frames * media.channels));
    });
  }
  return peak > quietest_sound && peak < 1;
}

struct Levels {
  float peak = 0;
  Index sounding = 0, loud = 0;  // samples that are not 0, and that are beyond 1
  bool has_fractions = false;

  void add(const float* values, Index count) {
    for (Index i = 0; i < count; ++i) {
      const float level = std::abs(values[i]);
      if (!std::isfinite(level)) continue;
      peak = std::max(peak, level);
      sounding += level > 0 ? 1 : 0;
      loud += level > 1 ? 1 : 0;
      has_fractions = has_fractions || level != std::floor(level);
    }
  }

  /// Of the integers that the samples stand for; 0 if they are ordinary floats.
  int bits() const {
    constexpr float loudest_ordinary = 64, loudest_ordinary_whole = 4;
    constexpr Index sounding_per_loud = 100;  // fewer loud samples are clicks
    constexpr float headroom = 2;             // filters overshoot
    if (peak <= (has_fractions ? loudest_ordinary : loudest_ordinary_whole) || loud * sounding_per_loud < sounding)
      return 0;
    for (const int width : {16, 24, 32}) {
      if (peak <= std::ldexp(headroom, width - 1)) return width;
    }
    return 0;
  }
};

class ScaledAudio final : public Audio {
 public:
  ScaledAudio(std::shared_ptr<Audio> original, const FloatScale& scale)
      : original_(std::move(original)), gain_(scale.gain) {
    rate = original_->rate;
    channels = original_->channels;
    frames = original_->frames;
    remarks = original_->remarks;
    remarks.push_back({scale.remark});
  }

  void read(const Reading& reading, Index start, Index count, const Consumer& consume) const override {
    const auto scaled = reading.host.scratch(block_frames() * channels);
    original_->read(reading, start, count, [&](const float* block, Index size) {
      for (Index i = 0; i < size * channels; ++i) scaled[i] = block[i] * gain_;
      consume(scaled.get(), size);
    });
  }

 private:
  std::shared_ptr<Audio> original_;
  float gain_;
};

}  // namespace

FloatScale find_float_scale(const sono_media& media, const FrameSource& read) {
  if (looks_ordinary(media, read)) return {};
  Levels levels;
  read(0, media.length, [&](const float* block, Index frames) { levels.add(block, frames * media.channels); });
  const int bits = levels.bits();
  if (bits == 0) return {};
  const Index full_scale = Index{1} << (bits - 1);
  return {.gain = 1 / static_cast<float>(full_scale),
          .remark = message("holds floats on the scale of ", bits, "-bit integers; they are divided by ", full_scale)};
}

std::shared_ptr<Audio> at_unit_scale(std::shared_ptr<Audio> audio, const Reading& reading) {
  if (!audio->stores_floats) return audio;
  const auto read = [&](Index start, Index count, const Audio::Consumer& consume) {
    audio->read(reading, start, count, consume);
  };
  const FloatScale scale = find_float_scale({audio->rate, audio->channels, audio->frames}, read);
  if (scale.gain == 1) return audio;
  return std::make_shared<ScaledAudio>(std::move(audio), scale);
}

}  // namespace sonoflow::nodes
