#include "nodes/io/joined_audio.hpp"

#include "nodes/io/resampling.hpp"

namespace sonoflow::nodes {
namespace {

class JoinedAudio final : public Audio {
 public:
  explicit JoinedAudio(Sections sections) : sections_(std::move(sections)) {
    choose_format();
    for (const auto& section : sections_) {
      starts_.push_back(frames);
      for (Remark remark : section->remarks) {
        remark.start += seconds(frames);
        remark.end += seconds(frames);
        remarks.push_back(remark);
      }
      if (rate / section->rate > max_upsampling)
        refuse("changes its sample rate between ", section->rate, " and ", rate, " Hz, which are too far apart");
      frames += ceil_div(section->frames * rate, section->rate);
    }
    starts_.push_back(frames);
  }

  void read(const Reading& reading, Index start, Index count, const Consumer& consume) const override {
    for (Index at = start; at < start + count;) {
      const Index number = std::ranges::upper_bound(starts_, at) - starts_.begin() - 1;
      const Index size = std::min(start + count, starts_[number + 1]) - at;
      const Audio& section = *sections_[number];
      const Reading inside{.host = reading.host, .file = reading.file, .origin = seconds(starts_[number])};
      if (section.rate == rate && section.channels == channels) {
        section.read(inside, at - starts_[number], size, consume);
      } else {
        read_converted(section, inside, at - starts_[number], size, consume);
      }
      at += size;
    }
  }

 private:
  void choose_format() {
    constexpr double least_seconds = 0.25;  // damage can look like a frame or two of another format
    const auto is_long = [](const auto& section) { return section->seconds(section->frames) >= least_seconds; };
    const bool any_is_long = std::ranges::any_of(sections_, is_long);
    for (const auto& section : sections_) {
      if (any_is_long && !is_long(section)) continue;
      rate = std::max(rate, section->rate);
      channels = std::max(channels, section->channels);
    }
  }

  /// [channel][frame]
  static Scratch<float> read_rows(const Audio& section, const Reading& reading, Index start, Index count) {
    Scratch<float> rows = reading.host.scratch(section.channels * count);
    Index done = 0;
    section.read(reading, start, count, [&](const float* block, Index size) {
      for (Index channel = 0; channel < section.channels; ++channel) {
        for (Index i = 0; i < size; ++i) rows[channel * count + done + i] = block[i * section.channels + channel];
      }
      done += size;
    });
    return rows;
  }

  /// [the section's channel][frame], at the rate of the whole.
  Scratch<float> read_resampled(const Audio& section, const Reading& reading, Index start, Index count) const {
    if (section.rate == rate) return read_rows(section, reading, start, count);
    const RangeResampler range({section.rate, section.channels, section.frames}, rate, start, count);
    const Scratch<float> original = read_rows(section, reading, range.first_input(), range.input_count());
    Scratch<float> rows = reading.host.scratch(section.channels * count);
    for (Index channel = 0; channel < section.channels; ++channel)
      range.resample(reading.host, &original[channel * range.input_count()], &rows[channel * count]);
    return rows;
  }

  /// Missing channels repeat those that the section has.
  void read_converted(const Audio& section, const Reading& reading, Index start, Index count,
                      const Consumer& consume) const {
    const Scratch<float> rows = read_resampled(section, reading, start, count);
    const Scratch<float> block = reading.host.scratch(block_frames() * channels);
    for (Index done = 0; done < count; done += block_frames()) {
      const Index size = std::min(count - done, block_frames());
      for (Index channel = 0; channel < channels; ++channel) {
        const float* row = &rows[channel % section.channels * count + done];
        for (Index i = 0; i < size; ++i) block[i * channels + channel] = row[i];
      }
      consume(block.get(), size);
    }
  }

  Sections sections_;
  std::vector<Index> starts_;  // of each section, and then the end
};

}  // namespace

std::shared_ptr<Audio> join(const Sections& sections) {
  if (sections.size() == 1) return sections.front();
  return std::make_shared<JoinedAudio>(sections);
}

}  // namespace sonoflow::nodes
