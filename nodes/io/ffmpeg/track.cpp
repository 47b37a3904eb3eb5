#include "nodes/io/ffmpeg/track.hpp"

namespace sonoflow::nodes::ffmpeg {

class Track::Decoder final : public BlockDecoder {
 public:
  Decoder(const Track& track, const InputFile& file) : track_(track), file_(file.view(track.range_)) {}

  DecodedBlock decode(Index block) override {
    const Run& run = track_.runs_[block];
    DecodedBlock decoded = decode_run(block);
    if (demuxer_->bytes_so_far() == run.bytes_to_end) return decoded;
    // A seek has made the demuxer cut its packets in other places.
    track_.can_seek_ = false;
    demuxer_.reset();
    for (Index each = run.entry; each <= block; ++each) decoded = decode_run(each);
    if (demuxer_->bytes_so_far() != run.bytes_to_end) fail("changed while it was being read");
    return decoded;
  }

 private:
  void reopen() { demuxer_ = std::make_unique<Demuxer>(file_, track_.container_); }

  void go_to(const Bookmark& bookmark) {
    const bool seeks = bookmark.number > 0 && track_.can_seek_;
    if (!demuxer_ || (!seeks && demuxer_->next_number() > bookmark.number)) reopen();
    if (seeks && !demuxer_->seek(bookmark)) {
      track_.can_seek_ = false;
      reopen();
    }
    while (demuxer_->next_number() < bookmark.number) demuxer_->next();
  }

  /// Starts a new decoder. Coming from the run before, the packets that prime it are already at hand.
  void enter(Index block) {
    const Run& run = track_.runs_[block];
    if (!demuxer_ || block != last_block_ + 1) {
      go_to(run.lead_in);
      lead_in_.clear();
    }
    codec_ = std::make_unique<Codec>(demuxer_->stream());
    std::vector<float> unused;
    for (const Packet& packet : lead_in_) {
      codec_->decode(packet, unused);
      unused.clear();
    }
    lead_in_.clear();
    const auto next = std::ranges::upper_bound(track_.runs_, block, {}, &Run::entry);
    next_lead_in_ = next != track_.runs_.end() ? next->lead_in.number : INT64_MAX;
  }

  PacketSound decode_packet(std::vector<float>& samples) {
    Packet packet = demuxer_->next();
    const PacketSound sound = codec_->decode(packet, samples);
    if (packet.number >= next_lead_in_) lead_in_.push_back(std::move(packet));
    return sound;
  }

  DecodedBlock decode_run(Index block) {
    const Run& run = track_.runs_[block];
    if (run.entry == block) enter(block);
    last_block_ = block;
    std::vector<float> samples;
    samples.reserve(run.decoded * run.channels);
    while (demuxer_->next_number() < run.first_packet) {
      decode_packet(samples);
      samples.clear();
    }
    std::optional<Index> first_failure;
    while (demuxer_->next_number() < run.end_packet) {
      const Index before = std::ssize(samples);
      const PacketSound sound = decode_packet(samples);
      const bool is_foreign = sound.frames > 0 && (sound.rate != run.rate || sound.channels != run.channels);
      if (is_foreign) samples.resize(before);
      if ((is_foreign || sound.failed) && !first_failure) first_failure = before;
    }
    return trimmed(run, std::move(samples), first_failure);
  }

  /// A packet that was only counted in the survey may turn out not to decode. Silence takes its place.
  static DecodedBlock trimmed(const Run& run, std::vector<float> samples, std::optional<Index> first_failure) {
    const Index lost = std::max<Index>(run.decoded * run.channels - std::ssize(samples), 0);
    const Index place = first_failure.value_or(std::ssize(samples));
    samples.insert(samples.begin() + place, lost, 0.0F);
    samples.erase(samples.begin(), samples.begin() + run.skipped * run.channels);
    samples.resize(run.frames * run.channels);
    const auto frame_of = [&](Index sample) {
      return std::clamp<Index>(sample / run.channels - run.skipped, 0, run.frames);
    };
    return {.samples = std::move(samples), .first_lost = frame_of(place), .end_lost = frame_of(place + lost)};
  }

  const Track& track_;
  InputFile file_;
  std::unique_ptr<Demuxer> demuxer_;
  std::unique_ptr<Codec> codec_;
  Index last_block_ = -1;
  Index next_lead_in_ = INT64_MAX;  // packet
  std::vector<Packet> lead_in_;
};

std::unique_ptr<BlockDecoder> Track::open(const InputFile& file) const {
  return std::make_unique<Decoder>(*this, file);
}

}  // namespace sonoflow::nodes::ffmpeg
