#include "nodes/io/sound_file.hpp"

#include <sndfile.h>

#include <array>
#include <map>
#include <optional>

#include "nodes/io/block_cache.hpp"
#include "nodes/io/pcm_audio.hpp"

namespace sonoflow::nodes {
namespace {

/// An open file. libsndfile reads it through us, so that it sees no name and we see read errors.
class Handle {
 public:
  Handle(InputFile file, bool by_name) : file_(std::move(file)) {
    SF_VIRTUAL_IO callbacks{.get_filelen = size_of, .seek = seek_in, .read = read_from, .write = nullptr, .tell = tell};
    sound_.reset(by_name ? sf_open(file_.path().c_str(), SFM_READ, &info_)
                         : sf_open_virtual(&callbacks, SFM_READ, &info_, this));
    rethrow();
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  bool is_open() const { return sound_ != nullptr; }
  const SF_INFO& info() const { return info_; }
  int container() const { return info_.format & SF_FORMAT_TYPEMASK; }
  int encoding() const { return info_.format & SF_FORMAT_SUBMASK; }
  Index byte_position() const { return position_; }
  bool is_big_endian() const { return sf_command(sound_.get(), SFC_RAW_DATA_NEEDS_ENDSWAP, nullptr, 0) != 0; }
  bool met_damage() const { return sf_error(sound_.get()) != SF_ERR_NO_ERROR; }

  bool seek(Index frame) {
    const bool arrived = sf_seek(sound_.get(), frame, SEEK_SET) == frame;
    rethrow();
    return arrived;
  }

  Index read(float* interleaved, Index count) {
    const Index got = sf_readf_float(sound_.get(), interleaved, count);
    rethrow();
    return got;
  }

  /// libsndfile shortens a file's length to what is there, and tells only its log.
  bool log_tells_of_cut() const {
    std::array<char, 4096> buffer{};
    sf_command(sound_.get(), SFC_GET_LOG_INFO, buffer.data(), buffer.size());
    const std::string_view log(buffer.data());
    for (const std::string_view chunk : {"\n SSND : ", "\n  Data Size   : ", "\nriff : ", "\ndata : "}) {
      const std::size_t start = log.find(chunk);
      if (start == std::string_view::npos) continue;
      std::istringstream line(std::string(log.substr(start + chunk.size(), 64)));
      Index stated = 0, held = 0;
      std::string should, be;
      if (line >> stated >> should >> be >> held && should == "(should" && stated > held) return true;
    }
    return false;
  }

 private:
  static Handle& self(void* handle) { return *static_cast<Handle*>(handle); }
  static sf_count_t size_of(void* handle) { return self(handle).file_.size(); }
  static sf_count_t tell(void* handle) { return self(handle).position_; }

  static sf_count_t seek_in(sf_count_t offset, int whence, void* handle) {
    Index origin = 0;
    if (whence == SEEK_CUR) origin = tell(handle);
    if (whence == SEEK_END) origin = size_of(handle);
    Index target = 0;
    if (__builtin_add_overflow(origin, offset, &target) || target < 0) return -1;
    self(handle).position_ = target;
    return target;
  }

  static sf_count_t read_from(void* out, sf_count_t count, void* handle) {
    try {
      const Index got = self(handle).file_.read(tell(handle), out, count);
      self(handle).position_ += got;
      return got;
    } catch (...) {
      self(handle).failure_ = std::current_exception();
      return 0;
    }
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

  InputFile file_;
  Index position_ = 0;
  std::exception_ptr failure_;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound_{nullptr, sf_close};
};

/// What it takes to open the same audio again.
struct Origin {
  ByteRange range;
  bool by_name = false;

  std::unique_ptr<Handle> open(const InputFile& file) const {
    auto handle = std::make_unique<Handle>(file.view(range), by_name);
    if (!handle->is_open()) fail("changed while it was being read");
    return handle;
  }
};

class SeekableSound final : public Audio {
 public:
  explicit SeekableSound(const Origin& origin) : origin_(origin) {}

  void read(const Reading& reading, Index start, Index count, const Consumer& consume) const override {
    const std::unique_ptr<Handle> handle = origin_.open(reading.file);
    const auto block = reading.host.scratch(block_frames() * channels);
    const bool arrived = start == 0 || handle->seek(start);
    for (Index done = 0; done < count; done += block_frames()) {
      const Index size = std::min(count - done, block_frames());
      if (!arrived || handle->read(block.get(), size) < size || handle->met_damage())
        refuse("is damaged: decoding stops after sample ", start + done, " of ", frames);
      consume(block.get(), size);
    }
  }

 private:
  Origin origin_;
};

/// Audio that can only be decoded from its start.
class SequentialSound final : public Audio, public BlockStream {
 public:
  explicit SequentialSound(const Origin& origin) : origin_(origin) {}

  void read(const Reading& reading, Index start, Index count, const Consumer& consume) const override {
    for (Index at = start; at < start + count;) {
      const Index offset = at % block_frames(), size = std::min(block_frames() - offset, start + count - at);
      consume(&block(reading.file, at / block_frames())->samples[offset * channels], size);
      at += size;
    }
  }

  Index block_count() const override { return ceil_div(frames, block_frames()); }
  Index entry_before(Index /*block*/) const override { return 0; }
  std::unique_ptr<BlockDecoder> open(const InputFile& file) const override {
    return std::make_unique<Decoder>(*this, file);
  }

 private:
  struct Decoder final : BlockDecoder {
    Decoder(const SequentialSound& sound, InputFile file) : sound(sound), file(std::move(file)) {}

    DecodedBlock decode(Index number) override {
      if (number == 0) handle = sound.origin_.open(file);
      const Index size = std::min(sound.block_frames(), sound.frames - number * sound.block_frames());
      DecodedBlock decoded{.samples = std::vector<float>(size * sound.channels)};
      if (handle->read(decoded.samples.data(), size) < size) fail("changed while it was being read");
      return decoded;
    }

    const SequentialSound& sound;
    InputFile file;
    std::unique_ptr<Handle> handle;
  };

  Origin origin_;
};

/// For the containers in which uncompressed samples lie in one piece.
std::optional<ChunkStyle> chunk_style(int container) {
  if (container == SF_FORMAT_AIFF || container == SF_FORMAT_AU) return ChunkStyle{.big_endian = true};
  if (container == SF_FORMAT_CAF) return ChunkStyle{.size_bytes = 8, .alignment = 1, .big_endian = true};
  if (container == SF_FORMAT_W64)
    return ChunkStyle{.name_bytes = 16, .size_bytes = 8, .alignment = 8, .size_counts_header = true};
  return std::nullopt;
}

std::optional<PcmEncoding> pcm_encoding(const Handle& handle) {
  using Kind = PcmEncoding::Kind;
  static const std::map<int, std::pair<Kind, Index>> known{{SF_FORMAT_PCM_S8, {Kind::signed_integer, 1}},
                                                           {SF_FORMAT_PCM_U8, {Kind::unsigned_integer, 1}},
                                                           {SF_FORMAT_PCM_16, {Kind::signed_integer, 2}},
                                                           {SF_FORMAT_PCM_24, {Kind::signed_integer, 3}},
                                                           {SF_FORMAT_PCM_32, {Kind::signed_integer, 4}},
                                                           {SF_FORMAT_FLOAT, {Kind::floating, 4}},
                                                           {SF_FORMAT_DOUBLE, {Kind::floating, 8}},
                                                           {SF_FORMAT_ALAW, {Kind::a_law, 1}},
                                                           {SF_FORMAT_ULAW, {Kind::mu_law, 1}}};
  const auto found = known.find(handle.encoding());
  if (found == known.end()) return std::nullopt;
  return PcmEncoding{.kind = found->second.first, .bytes = found->second.second, .big_endian = handle.is_big_endian()};
}

/// libsndfile believes the lengths that these state, or takes the headers of VOC's blocks for samples.
bool is_better_left_to_ffmpeg(const Handle& handle) {
  const int encoding = handle.encoding();
  return encoding == SF_FORMAT_IMA_ADPCM || encoding == SF_FORMAT_MS_ADPCM || handle.container() == SF_FORMAT_VOC ||
         (encoding == SF_FORMAT_GSM610 && handle.container() != SF_FORMAT_AIFF);
}

bool reaches_stated_end(Handle& handle) {
  const SF_INFO& info = handle.info();
  std::vector<float> frame(info.channels);
  return info.seekable != 0 && handle.container() != SF_FORMAT_MPEG && info.frames > 0 &&
         handle.seek(info.frames - 1) && handle.read(frame.data(), 1) == 1;
}

Index count_frames(Handle& handle, const Audio& audio) {
  std::vector<float> block(audio.block_frames() * audio.channels);
  Index frames = 0;
  while (const Index got = handle.read(block.data(), audio.block_frames())) frames += got;
  return frames;
}

SoundFile open_from(const InputFile& file, const Origin& origin) {
  Handle handle(file, origin.by_name);
  if (!handle.is_open()) return {};
  const SF_INFO info = handle.info();
  check_format(info.samplerate, info.channels);
  const bool is_cut_off = handle.log_tells_of_cut();

  const std::optional<ChunkStyle> style = chunk_style(handle.container());
  const std::optional<PcmEncoding> encoding = pcm_encoding(handle);
  if (style && encoding && !origin.by_name && handle.seek(0)) {
    const Index stated_bytes = info.frames * info.channels * encoding->bytes;
    const SampleBytes place = find_samples(file, handle.byte_position(), stated_bytes, *style);
    const auto audio = std::make_shared<PcmAudio>(file, place, *encoding, info.samplerate, info.channels);
    if (is_cut_off) audio->remark_cut_off(0);
    return {.audio = audio, .end = place.next_file, .is_reliable = true};
  }

  const bool can_seek = reaches_stated_end(handle);
  std::shared_ptr<Audio> audio;
  if (can_seek) {
    audio = std::make_shared<SeekableSound>(origin);
  } else {
    audio = std::make_shared<SequentialSound>(origin);
  }
  audio->rate = info.samplerate;
  audio->channels = info.channels;
  audio->frames = can_seek ? info.frames : count_frames(*origin.open(file), *audio);
  audio->stores_floats = encoding && encoding->kind == PcmEncoding::Kind::floating;
  const bool is_short = audio->frames < info.frames && handle.container() != SF_FORMAT_MPEG;
  if (is_cut_off || is_short) audio->remark_cut_off(info.frames == SF_COUNT_MAX ? 0 : info.frames);
  return {.audio = audio,
          .end = file.size(),
          .is_reliable = audio->frames > 0 && !is_short && !is_better_left_to_ffmpeg(handle)};
}

}  // namespace

SoundFile open_sound_file(const InputFile& file) { return open_from(file, {.range = file.range()}); }

SoundFile open_sound_file_by_name(const InputFile& file) {
  return open_from(file, {.range = file.range(), .by_name = true});
}

}  // namespace sonoflow::nodes
