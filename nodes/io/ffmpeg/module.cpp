// A sound track as sections of audio, with silence where something is missing.
#include <cmath>

#include "nodes/io/ffmpeg/track.hpp"

namespace sonoflow::nodes {
namespace {

using ffmpeg::Run;
using ffmpeg::Track;

constexpr const char* missing_remark = "is damaged or missing, and is taken as silence";

/// Runs of one format that follow one another.
class TrackSection final : public Audio {
 public:
  TrackSection(std::shared_ptr<const Track> track, Index first_run) : track_(std::move(track)), first_run_(first_run) {
    rate = track_->runs()[first_run].rate;
    channels = track_->runs()[first_run].channels;
  }

  void append(const Run& run) {
    constexpr double shortest_remark = 0.02;  // seconds: about one packet
    const Index gap = std::llround(run.gap * static_cast<double>(rate));
    const double start = seconds(frames);
    if (gap > 0) {
      remark({missing_remark, start, seconds(frames + gap)});
    } else if (run.may_be_early) {
      remark({"is damaged, and nothing tells how much is lost, so later times may be early", start,
              start + shortest_remark});
    } else if (run.follows_damage) {
      remark({"is damaged", start, start + shortest_remark});
    }
    starts_.push_back(frames + gap);
    frames += gap + run.frames;
  }

  void read(const Reading& reading, Index start, Index count, const Consumer& consume) const override {
    const Index end = start + count;
    Remark lost{missing_remark};
    for (Index at = start; at < end;) {
      const Index following = std::ranges::upper_bound(starts_, at) - starts_.begin(), own = following - 1;
      const Index run_end = own < 0 ? 0 : starts_[own] + track_->runs()[first_run_ + own].frames;
      if (at >= run_end) {
        const Index size = std::min({end - at, starts_[following] - at, block_frames()});
        consume(reading.host.zeros(size * channels).get(), size);
        at += size;
        continue;
      }
      const std::shared_ptr<const DecodedBlock> block = track_->block(reading.file, first_run_ + own);
      const Index first_lost = starts_[own] + block->first_lost;
      if (block->end_lost > block->first_lost && first_lost >= start && first_lost < end) {
        if (lost.end == 0) lost.start = seconds(first_lost);
        lost.end = seconds(starts_[own] + block->end_lost);
      }
      for (const Index stop = std::min(end, run_end); at < stop;) {
        const Index size = std::min(stop - at, block_frames());
        consume(&block->samples[(at - starts_[own]) * channels], size);
        at += size;
      }
    }
    if (lost.end > 0) reading.warn(lost);
  }

 private:
  /// One stretch of damage often breaks the audio several times.
  void remark(const Remark& added) {
    constexpr double nearby = 0.25;  // seconds
    if (remarks.empty() || remarks.back().cause != added.cause || added.start > remarks.back().end + nearby) {
      remarks.push_back(added);
    } else {
      remarks.back().end = added.end;
    }
  }

  std::shared_ptr<const Track> track_;
  Index first_run_;
  std::vector<Index> starts_;  // of its runs
};

}  // namespace

void sonoflow_ffmpeg_open(const InputFile& file, const FfmpegHints& hints, SoundTrack& sound) {
  const ffmpeg::Container container = ffmpeg::identify(file, hints);
  ffmpeg::Survey survey = ffmpeg::survey(file, container);
  if (survey.runs.empty())
    refuse("holds no audio", survey.is_cut_off ? ": it is cut off or damaged before any sample" : "");
  sound.end_of_sound = survey.end_of_sound;
  sound.end = survey.end;
  const auto track = std::make_shared<const Track>(file.range(), container, std::move(survey.runs));
  for (Index i = 0; i < std::ssize(survey.first_blocks); ++i) track->keep(i, std::move(survey.first_blocks[i]));

  std::shared_ptr<TrackSection> section;
  double section_start = 0;
  for (Index i = 0; i < track->block_count(); ++i) {
    const Run& run = track->runs()[i];
    if (!section || run.rate != section->rate || run.channels != section->channels) {
      if (section) section_start += section->seconds(section->frames);
      section = std::make_shared<TrackSection>(track, i);
      section->stores_floats = survey.stores_floats;
      sound.sections.push_back(section);
    }
    section->append(run);
  }
  if (survey.is_cut_off)
    section->remark_cut_off(std::llround((survey.stated_length - section_start) * static_cast<double>(section->rate)));
  if (survey.sound_track_count > 1)
    section->remarks.push_back({message("has ", survey.sound_track_count, " sound tracks; only the first is used")});
}

}  // namespace sonoflow::nodes
