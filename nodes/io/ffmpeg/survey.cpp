#include "nodes/io/ffmpeg/survey.hpp"

#include <cmath>

namespace sonoflow::nodes::ffmpeg {
namespace {

/// Timestamps are rounded, and some wander, so only a longer jump is a gap.
constexpr double least_gap = 0.1;
/// All gaps together may exceed the audio before them by this many seconds. More is a wrong timestamp.
constexpr double most_silence = 3600;
/// Ogg stamps whole pages, so a gap shows up to this many seconds after the damage that made it.
constexpr double longest_ogg_page = 8;
/// What primes a new decoder: Opus needs 80 ms, and MP3 up to 511 bytes beyond its frames' headers.
constexpr double lead_in_seconds = 0.5;
constexpr Index lead_in_bytes = 2048, lead_in_packets = 3;
constexpr Index most_samples_kept = Index{1} << 21;

/// Turns the sound of one packet after another into runs.
class RunBuilder {
 public:
  RunBuilder(const Demuxer& demuxer, Survey& survey)
      : survey_(survey),
        runs_(survey.runs),
        has_timestamps_(demuxer.has_timestamps()),
        gap_shows_within_(demuxer.is("ogg") ? longest_ogg_page : 0) {}

  bool ends_in_damage() const { return met_damage_; }
  double seconds() const { return heard_ + missing_; }

  /// `samples` is empty if the packet was only counted.
  void add(const Packet& packet, const PacketSound& sound, const std::vector<float>& samples,
           std::optional<double> restart_interval) {
    if (packet.follows_damage) note_damage();
    if (sound.frames > 0) {
      const double gap = measure_gap(sound);
      if (gap > 0) is_open_ = false;
      const bool is_entry = plan_entry(packet, restart_interval);
      place(packet, sound, samples, is_entry, gap);
    }
    if (sound.failed) note_damage();
    if (packet.data) last_position_ = packet.data->pos;
  }

  /// Only the first call counts.
  void start_clock(double time) {
    if (!std::exchange(has_clock_, true)) clock_ = time;
  }

 private:
  void note_damage() {
    met_damage_ = true;
    is_open_ = false;
    lead_in_.reset();
  }

  /// Compares the packet's time with what has been decoded. Gives the seconds that are missing just before it.
  double measure_gap(const PacketSound& sound) {
    const double length = static_cast<double>(sound.frames) / static_cast<double>(sound.rate);
    double jump = 0;
    if (has_timestamps_ && sound.time) {
      start_clock(*sound.time);
      jump = *sound.time - clock_;
    }
    if (std::abs(jump) <= (met_damage_ ? length / 2 : std::max(least_gap, 2 * length))) jump = 0;
    clock_ += jump + length;
    if (jump < 0) take_back_gap(-jump);
    if (jump <= 0) return 0;
    if (missing_ + jump > most_silence + heard_) {
      met_absurd_gap_ = true;
      is_open_ = false;
      return 0;
    }
    missing_ += jump;
    if (met_damage_ || !last_damage_ || heard_ - heard_at_damage_ > gap_shows_within_) return jump;
    runs_[*last_damage_].gap += jump;
    return 0;
  }

  /// Times that step back by as much as they last jumped ahead were wrong. Otherwise they just start again.
  void take_back_gap(double step) {
    if (!last_gap_ || std::abs(runs_[*last_gap_].gap - step) > least_gap) return;
    missing_ -= std::exchange(runs_[*last_gap_].gap, 0);
  }

  /// Whether a new decoder takes over at this packet. Its lead-in starts at one that a seek can tell from others.
  bool plan_entry(const Packet& packet, std::optional<double> interval) {
    if (!packet.data) return false;
    if (av_packet_get_side_data(packet.data.get(), AV_PKT_DATA_NEW_EXTRADATA, nullptr) != nullptr && !runs_.empty())
      can_restart_ = false;
    if (!interval || !can_restart_ || runs_.empty()) return false;
    if (lead_in_) {
      return heard_ - heard_at_lead_in_ >= lead_in_seconds && packet.number - lead_in_->number >= lead_in_packets &&
             packet.bytes_before - lead_in_->bytes_before >= lead_in_bytes && delay_ == 0;
    }
    if (heard_ - heard_at_entry_ >= *interval && packet.data->pos > std::max<Index>(last_position_, 0)) {
      lead_in_ = Bookmark::of(packet);
      heard_at_lead_in_ = heard_;
    }
    return false;
  }

  void place(const Packet& packet, const PacketSound& sound, const std::vector<float>& samples, bool is_entry,
             double gap) {
    if (sound.delay > 0) delay_ = std::max(delay_, sound.delay);
    const Index skipped = std::min(delay_, sound.frames);
    delay_ -= skipped;
    const Index padding = sound.padding <= sound.frames - skipped ? sound.padding : 0;
    const Index used = sound.frames - skipped - padding;
    if (used == 0) {
      is_open_ = false;
      missing_ -= gap;
      return;
    }
    if (is_entry || skipped > 0 || !continues_run(sound)) open_run(packet, sound, skipped, is_entry, gap);
    Run& run = runs_.back();
    run.end_packet = packet.number + 1;
    run.bytes_to_end = packet.bytes_before + (packet.data ? packet.data->size : 0);
    run.decoded += sound.frames;
    run.frames += used;
    is_open_ = padding == 0;
    heard_ += static_cast<double>(used) / static_cast<double>(sound.rate);
    keep_samples(samples, skipped * sound.channels, used * sound.channels);
  }

  bool continues_run(const PacketSound& sound) const {
    if (!is_open_) return false;
    const Run& run = runs_.back();
    return run.rate == sound.rate && run.channels == sound.channels && run.decoded * run.channels < block_samples;
  }

  void open_run(const Packet& packet, const PacketSound& sound, Index skipped, bool is_entry, double gap) {
    const Index number = std::ssize(runs_);
    Run run{.first_packet = packet.number,
            .rate = sound.rate,
            .channels = sound.channels,
            .skipped = skipped,
            .entry = runs_.empty() ? 0 : runs_.back().entry,
            .gap = gap,
            .follows_damage = met_damage_,
            .may_be_early = met_absurd_gap_ || (met_damage_ && !has_timestamps_)};
    if (is_entry && lead_in_) {
      run.entry = number;
      run.lead_in = *lead_in_;
      lead_in_.reset();
      heard_at_entry_ = heard_;
    }
    if (met_damage_) {
      last_damage_ = number;
      heard_at_damage_ = heard_;
    }
    if (gap > 0) last_gap_ = number;
    met_damage_ = false;
    met_absurd_gap_ = false;
    runs_.push_back(run);
  }

  void keep_samples(const std::vector<float>& samples, Index first, Index count) {
    if (!keeps_samples_) return;
    std::vector<DecodedBlock>& blocks = survey_.first_blocks;
    samples_kept_ += count;
    keeps_samples_ = !samples.empty() && runs_.back().entry == 0 && samples_kept_ <= most_samples_kept;
    blocks.resize(keeps_samples_ ? runs_.size() : runs_.size() - 1);
    if (keeps_samples_)
      blocks.back().samples.insert(blocks.back().samples.end(), &samples[first], &samples[first] + count);
  }

  Survey& survey_;
  std::vector<Run>& runs_;
  const bool has_timestamps_;
  const double gap_shows_within_;

  bool is_open_ = false;  // the last run may grow
  Index delay_ = 0;       // frames still to skip

  bool has_clock_ = false;
  double clock_ = 0;                                  // the timestamp that the next frame should have
  double heard_ = 0, missing_ = 0;                    // seconds so far
  bool met_damage_ = false, met_absurd_gap_ = false;  // since the last run was opened
  std::optional<Index> last_damage_, last_gap_;       // runs
  double heard_at_damage_ = 0;

  bool can_restart_ = true;
  std::optional<Bookmark> lead_in_;  // of the next entry
  double heard_at_entry_ = 0, heard_at_lead_in_ = 0;
  Index last_position_ = -1;

  bool keeps_samples_ = true;
  Index samples_kept_ = 0;
};

/// Counts packets in place of decoding them, once the first few have shown that the two agree.
class Listener {
 public:
  Listener(const Demuxer& demuxer, bool may_count) : codec_(demuxer.stream()) {
    if (may_count) counter_.emplace(demuxer);
  }

  const Codec& codec() const { return codec_; }

  /// None if counting was begun, and cannot go on.
  std::optional<PacketSound> hear(const Packet& packet, std::vector<float>& samples) {
    constexpr Index packets_compared = 3;
    const bool is_counting = counter_ && packet.number > packets_compared;
    std::optional<PacketSound> counted;
    if (counter_ && packet.data && !packet.follows_damage) counted = counter_->count(*packet.data, rate_, channels_);
    if (is_counting) return packet.data ? counted : PacketSound();

    const PacketSound sound = codec_.decode(packet, samples);
    const bool agrees = counted && !sound.failed && (packet.number == 0 || counted->frames == sound.frames);
    if (!agrees) counter_.reset();
    rate_ = sound.rate;
    channels_ = sound.channels;
    return sound;
  }

 private:
  Codec codec_;
  std::optional<PacketCounter> counter_;
  Index rate_ = 0, channels_ = 0;
};

/// Refuses data that only looks like audio in places, and so has few packets that decode.
class GuessCheck {
 public:
  explicit GuessCheck(const InputFile& file) : size_(file.size()), tag_bytes_(id3_size(file.bytes(0, 10))) {}

  void add(const Packet& packet, const PacketSound& sound) {
    constexpr Index bytes_to_judge = Index{1} << 20;
    if (packet.data && !sound.failed && !packet.follows_damage) sound_bytes_ += packet.data->size;
    const Index seen = (packet.data ? packet.data->pos : size_) - tag_bytes_;
    if ((!packet.data || seen > bytes_to_judge) && 2 * sound_bytes_ < seen)
      refuse("cannot be read as audio: its format is not known");
  }

 private:
  Index size_, tag_bytes_, sound_bytes_ = 0;
};

/// So that the audio keeps its time even if its first packets are lost.
void time_first_packet(const Demuxer& demuxer, const Packet& packet, const PacketSound& sound, RunBuilder& builder) {
  if (packet.follows_damage && demuxer.is("ogg")) builder.start_clock(0);
  if (sound.failed && packet.data->pts != AV_NOPTS_VALUE)
    builder.start_clock(static_cast<double>(packet.data->pts) * av_q2d(demuxer.stream().time_base));
}

/// FFmpeg miscounts the padding of Vorbis whose audio is all on one page, so the page's own count decides.
Index padding_of_only_page(const PacketSound& last, double seconds_before, Index granule) {
  const Index decoded = std::llround(seconds_before * static_cast<double>(last.rate)) + last.frames;
  return std::clamp<Index>(decoded - granule, 0, last.frames);
}

/// Without timestamps, the stated length still tells how much one stretch of damage took, provided that
/// its bytes can have held as much. Gives the seconds that it has accounted for.
double time_only_damage(std::vector<Run>& runs, double shortfall, double seconds_of_damaged_bytes) {
  constexpr double bit_rate_spread = 4;
  if (std::ranges::count(runs, true, &Run::may_be_early) != 1) return 0;
  if (shortfall <= 0 || shortfall > bit_rate_spread * seconds_of_damaged_bytes) return 0;
  Run& run = *std::ranges::find(runs, true, &Run::may_be_early);
  run.gap = shortfall;
  run.may_be_early = false;
  return shortfall;
}

std::optional<Survey> try_survey(const InputFile& file, const Container& container, bool may_count) {
  constexpr double slack = 0.25;  // seconds of delay and padding, which a stated length may include
  Demuxer demuxer(file, container);
  const bool is_ogg_vorbis = demuxer.is("ogg") && demuxer.stream().codecpar->codec_id == AV_CODEC_ID_VORBIS;
  Listener listener(demuxer, may_count);
  Survey survey{.runs = {}, .first_blocks = {}, .sound_track_count = demuxer.sound_track_count()};
  RunBuilder builder(demuxer, survey);
  GuessCheck guess(file);
  std::vector<float> samples;
  Index first_position = 0, damaged_bytes = 0;
  for (bool has_more = true; has_more;) {
    const Packet packet = demuxer.next();
    has_more = packet.data != nullptr;
    samples.clear();
    std::optional<PacketSound> sound = listener.hear(packet, samples);
    if (!sound) return std::nullopt;
    if (has_more && packet.number == 0) {
      first_position = packet.data->pos;
      time_first_packet(demuxer, packet, *sound, builder);
    }
    if (has_more && is_ogg_vorbis && sound->padding > 0 && packet.data->pos == first_position)
      sound->padding = padding_of_only_page(*sound, builder.seconds(), container.hints.last_granule);
    builder.add(packet, *sound, samples, listener.codec().restart_interval());
    if (has_more && (packet.follows_damage || sound->failed)) damaged_bytes += packet.data->size;
    if (has_more) survey.end_of_sound = std::max<Index>(survey.end_of_sound, packet.data->pos + packet.data->size);
    if (container.is_guess) guess.add(packet, *sound);
  }
  survey.end = demuxer.end_of_container();
  survey.stores_floats = listener.codec().stores_floats();
  survey.stated_length = demuxer.stated_length();
  double shortfall = survey.stated_length - builder.seconds();
  const double damaged_share = static_cast<double>(damaged_bytes) / static_cast<double>(file.size());
  if (!demuxer.has_timestamps())
    shortfall -= time_only_damage(survey.runs, shortfall, damaged_share * survey.stated_length);
  survey.is_cut_off = container.hints.is_cut_off || builder.ends_in_damage() || shortfall > slack;
  return survey;
}

}  // namespace

Survey survey(const InputFile& file, const Container& container) {
  std::optional<Survey> result = try_survey(file, container, !container.is_guess);
  while (!result) result = try_survey(file, container, false);
  return std::move(*result);
}

}  // namespace sonoflow::nodes::ffmpeg
