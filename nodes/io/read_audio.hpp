#pragma once

#include <cmath>
#include <numeric>
#include <sonoflow/clip_description.hpp>
#include <sonoflow/node.hpp>
#include <span>

#include "nodes/io/audio_source.hpp"
#include "nodes/io/float_scale.hpp"
#include "nodes/io/formats.hpp"
#include "nodes/io/memory_audio.hpp"
#include "nodes/io/resampling.hpp"
#include "nodes/io/samples.hpp"

namespace sonoflow::nodes {

struct ReadAudio {
  static constexpr Info info{
      .name = "read_audio",
      .summary = "Reads audio files as clips of [time], or of [channel, time] unless channels is \"mono\".",
      .role = SONO_READER,
      .extensions = audio_extensions};

  NumberOr<Index> rate{"auto"};
  NumberOr<Index> channels{"mono"};
  std::vector<Index> pick;
  NumberOr<double> clip{"auto"};
  NumberOr<double> hop{"clip"};
  std::string fill = "repeat";
  std::string last = "earlier";

  void parameters(Parameters& p) {
    p.add("rate", rate, "Files are resampled to this. auto: each file's own, or in training the commonest.")
        .unit("Hz")
        .range(100, 1'000'000)
        .words("auto");
    p.add("channels", channels,
          "mono: the mean. keep: each file's own. auto: the same, or in training the commonest count. "
          "A number: fewer channels are repeated, and more are averaged in turn.")
        .range(1, 1024)
        .words("mono keep auto");
    p.add("pick", pick, "Use only these of a file's channels, counted from 0; empty for all.").range(0, 1023);
    p.add("clip", clip,
          "Length of a clip. file: the whole file. auto: the same, or in training a length that holds most files "
          "whole, up to 10 s.")
        .unit("s")
        .range(0.001, 86'400)
        .words("file auto");
    p.add("hop", hop, "From one clip's start to the next one's. Less than clip makes clips overlap; more leaves gaps.")
        .unit("s")
        .range(0.001, 86'400)
        .words("clip");
    p.add("fill", fill, "What follows a file that is shorter than a clip: the file again, zeros, or nothing.")
        .words("repeat zeros none");
    p.add("last", last, "A last clip that would reach past the end of its file starts earlier, or stays short.")
        .words("earlier short");
    if (last == "short" && fill != "none") fail("last = \"short\" gives clips of any length; set fill = \"none\" too");
    if (hop.word.empty() && !clip.word.empty()) fail("hop needs clips of a fixed length; set clip to seconds too");
  }

  sono_media probe(Host host, const char* path) const {
    const sono_media media = measure_audio(host, path);
    warn_of_low_rate(host, media);
    return media;
  }

  void probe_memory(Host host, const char* name, sono_memory& memory) const {
    const FloatScale scale = find_float_scale(memory.media, frames_in(host, memory));
    if (!scale.remark.empty()) host.warn(name, ": ", scale.remark);
    memory.gain = scale.gain;
    warn_of_low_rate(host, memory.media);
  }

  sono_layout plan(const sono_media& media) const {
    sono_layout layout{};
    layout.rate = rate.word.empty() ? rate.number : media.rate;
    if (layout.rate / media.rate > max_upsampling)
      fail("has a sample rate of ", media.rate, " Hz; raising it more than ", max_upsampling, " times is refused");
    const Index available = std::ssize(used_channels(media));
    layout.channels = channels.word.empty() ? channels.number : channels.word == "mono" ? 0 : available;
    layout.length = ceil_div(media.length * layout.rate, media.rate);
    layout.clip_length = clip.word.empty() ? samples_in(clip.number, layout.rate) : any_length;
    return layout;
  }

  void describe(const char* /*path*/, const sono_media& media, ClipDescription& clips) const {
    if (hop.word.empty()) clips.set_hop(samples_in(hop.number, plan(media).rate));
    if (fill == "zeros") clips.set_fill(SONO_FILL_ZEROS);
    if (fill == "none") clips.set_fill(last == "short" ? SONO_FILL_SHORT_LAST : SONO_FILL_NONE);
  }

  void read(Host host, const char* path, const sono_media& media, Index start, Tensor samples) const {
    const auto frames = [&](Index first, Index count, const Audio::Consumer& consume) {
      read_frames(host, path, media, first, count, consume);
    };
    convert(host, {path, media, frames}, start, samples);
  }

  void read_memory(Host host, const char* name, const sono_memory& memory, Index start, Tensor samples) const {
    convert(host, {name, memory.media, frames_in(host, memory)}, start, samples);
  }

 private:
  /// A file, or samples in memory.
  struct Input {
    const char* name;
    sono_media media;
    FrameSource read_frames;
  };

  static Index samples_in(double seconds, Index rate) {
    return std::max<Index>(std::llround(seconds * static_cast<double>(rate)), 1);
  }

  static FrameSource frames_in(Host host, const sono_memory& memory) {
    return [=](Index first, Index count, const Audio::Consumer& consume) {
      read_frames(host, memory, first, count, consume);
    };
  }

  void warn_of_low_rate(Host host, const sono_media& media) const {
    if (!rate.word.empty() || media.rate >= rate.number) return;
    host.warn("some audio has a sample rate of ", media.rate, " Hz, below the ", rate.number,
              " Hz expected; results may suffer, as it holds nothing above ", media.rate / 2, " Hz");
  }

  /// Mixes and resamples the input from `start` on, and repeats it if it is shorter than `samples`.
  void convert(Host host, const Input& input, Index start, Tensor samples) const {
    const sono_media& media = input.media;
    const sono_layout layout = plan(media);
    const Index rows = samples.around(-1).outer, stride = samples.dim(-1);
    const Index count = std::min(stride, layout.length - start);
    if (layout.rate == media.rate) {
      decode(host, input, start, count, {rows, stride}, samples.data);
    } else {
      const RangeResampler range(media, layout.rate, start, count);
      const auto original = host.scratch(rows * range.input_count());
      decode(host, input, range.first_input(), range.input_count(), {rows, range.input_count()}, original.get());
      for (Index row = 0; row < rows; ++row) {
        range.resample(host, &original[row * range.input_count()], &samples[row * stride]);
      }
    }
    for (Index row = 0; row < rows; ++row) kernels::repeat_to_fill(&samples[row * stride], count, stride);
  }

  std::vector<Index> used_channels(const sono_media& media) const {
    for (const Index channel : pick) {
      if (channel >= media.channels)
        fail("has ", media.channels, " channel(s), so channel ", channel, " cannot be picked");
    }
    std::vector<Index> all(media.channels);
    std::iota(all.begin(), all.end(), 0);
    return pick.empty() ? all : pick;
  }

  /// [row][the file's channel]
  std::vector<float> mixing_gains(const sono_media& media, Index rows) const {
    const std::vector<Index> used = used_channels(media);
    std::vector<float> gains(rows * media.channels);
    for (Index row = 0; row < rows; ++row) {
      const Index first = row % std::ssize(used);
      const auto shares = static_cast<float>(ceil_div(std::ssize(used) - first, rows));
      for (Index i = first; i < std::ssize(used); i += rows) gains[row * media.channels + used[i]] += 1 / shares;
    }
    return gains;
  }

  /// Writes `count` samples into each of `rows.outer` rows, `rows.size` apart.
  void decode(Host host, const Input& input, Index start, Index count, Extents rows, float* out) const {
    const sono_media& media = input.media;
    constexpr float loudest = 1e12F;  // its power spectrum still fits a float
    const std::vector<float> gains = mixing_gains(media, rows.outer);
    const bool averages = std::ssize(used_channels(media)) > rows.outer;
    input.read_frames(start, count, [&](const float* block, Index frames) {
      const float peak = kernels::peak(block, frames * media.channels);
      if (!(peak <= loudest)) fail("holds samples that are not finite, or are beyond ", loudest);
      for (Index row = 0; row < rows.outer; ++row) {
        const std::span row_gains(&gains[row * media.channels], media.channels);
        kernels::mix_channels(block, frames, media.channels, row_gains.data(), out + row * rows.size);
        if (averages && cancels(block, frames, row_gains, peak, out + row * rows.size))
          host.warn(input.name, ": its channels cancel when they are mixed; set the reader's pick to one of them");
      }
      out += frames;
    });
  }

  /// Whether a mix is more than 30 dB below what one of its channels puts in.
  static bool cancels(const float* block, Index frames, std::span<const float> gains, float peak, const float* mixed) {
    constexpr Index least_frames = 32;  // fewer may cancel by chance
    constexpr float dither = 1e-4F, margin = 31.6F;
    const float limit = std::max(margin * kernels::peak(mixed, frames), dither);
    if (frames < least_frames || peak <= limit) return false;
    for (Index i = 0; i < frames * std::ssize(gains); ++i) {
      if (std::abs(block[i] * gains[i % gains.size()]) > limit) return true;
    }
    return false;
  }
};

}  // namespace sonoflow::nodes
