#include "nodes/io/ffmpeg/demuxer.hpp"

#include <mutex>
#include <span>

namespace sonoflow::nodes::ffmpeg {
namespace {

/// Errors that FFmpeg has logged on this thread. Many demuxers pass over damage, and tell only the log.
thread_local Index complaints = 0;

void silence_ffmpeg() {
  static std::once_flag once;
  std::call_once(once, [] {
    av_log_set_callback([](void* /*context*/, int level, const char* /*text*/, va_list /*values*/) {
      constexpr int level_without_colour = 0xff;
      if ((level & level_without_colour) <= AV_LOG_ERROR) ++complaints;
    });
  });
}

/// These name other files or addresses, or make sound from a script.
bool is_playlist(const AVInputFormat& format) {
  return (format.flags & AVFMT_NOFILE) != 0 ||
         av_match_name(format.name, "concat,dash,hls,imf,rtp,sbg,sdp,vobsub,webm_dash_manifest") != 0;
}

std::string_view bytes_of(const AVPacket& packet) {
  return {reinterpret_cast<const char*>(packet.data), static_cast<std::size_t>(packet.size)};
}

std::size_t digest_of(const AVPacket& packet) { return std::hash<std::string_view>()(bytes_of(packet)); }

}  // namespace

Demuxer::Source::Source(InputFile file) : file_(std::move(file)) {
  constexpr int buffer_bytes = 32768;
  auto* buffer = static_cast<unsigned char*>(av_malloc(buffer_bytes));
  if (buffer != nullptr) io_.reset(avio_alloc_context(buffer, buffer_bytes, 0, this, read, nullptr, seek));
  if (io_) return;
  av_free(buffer);
  throw std::bad_alloc();
}

int Demuxer::Source::check(int status) const {
  if (failure_) std::rethrow_exception(failure_);
  return checked(status);
}

int Demuxer::Source::read(void* source, std::uint8_t* out, int count) {
  Source& self = *static_cast<Source*>(source);
  try {
    const Index got = self.file_.read(self.position_, out, count);
    self.position_ += got;
    return got > 0 ? static_cast<int>(got) : AVERROR_EOF;
  } catch (...) {
    self.failure_ = std::current_exception();
    return AVERROR(EIO);
  }
}

std::int64_t Demuxer::Source::seek(void* source, std::int64_t offset, int whence) {
  Source& self = *static_cast<Source*>(source);
  if ((whence & AVSEEK_SIZE) != 0) return self.file_.size();
  if ((whence & ~AVSEEK_FORCE) != SEEK_SET || offset < 0) return AVERROR(EINVAL);
  self.position_ = offset;
  return offset;
}

Container identify(const InputFile& file, const FfmpegHints& hints) {
  silence_ffmpeg();
  Container container{.hints = hints};
  if (!hints.format.empty()) {
    container.format = av_find_input_format(hints.format.c_str());
  } else {
    const Demuxer::Source source(file.from(id3_size(file.bytes(0, 10))));
    const int score = source.check(av_probe_input_buffer2(source.io(), &container.format, "", nullptr, 0, 0));
    container.is_guess = score <= AVPROBE_SCORE_RETRY;
  }
  if (container.format == nullptr) refuse("cannot be read as audio: its format is not known");
  if (is_playlist(*container.format)) refuse("cannot be read as audio: it is a playlist");
  return container;
}

Bookmark Bookmark::of(const Packet& packet) {
  const AVPacket& data = *packet.data;
  return {.number = packet.number,
          .bytes_before = packet.bytes_before,
          .position = data.pos,
          .time = data.pts != AV_NOPTS_VALUE ? data.pts : data.dts,
          .digest = digest_of(data)};
}

Demuxer::Demuxer(InputFile file, const Container& container) : source_(std::move(file)), container_(container) {
  AVFormatContext* format = own(avformat_alloc_context()).release();
  format->pb = source_.io();
  format->io_open = [](AVFormatContext*, AVIOContext**, const char*, int, AVDictionary**) { return AVERROR(EPERM); };
  AVDictionary* options = nullptr;
  av_dict_set(&options, "protocol_whitelist", "none", 0);
  if (container.hints.ignores_length) av_dict_set(&options, "ignore_length", "1", 0);
  const int status = avformat_open_input(&format, "", container.format, &options);  // frees `format` if it fails
  av_dict_free(&options);
  format_.reset(format);
  if (source_.check(status) < 0) {
    if (container.is_guess) refuse("cannot be read as audio: its format is not known");
    refuse("cannot be read as audio: it is ", container.format->long_name, ", but cut off or damaged (",
           error_text(status), ")");
  }
  // Any frame of an MP3 tells its format. FFmpeg would read on to estimate its length, which we measure.
  constexpr std::int64_t mp3_microseconds = 100'000;
  if (is("mp3")) format->max_analyze_duration = mp3_microseconds;
  // Looking into the streams decodes a little of each, video too. These three say enough in their headers.
  if (!is("ogg") && !is("mov") && !is("matroska")) source_.check(avformat_find_stream_info(format, nullptr));
  choose_stream();
  end_of_packet_ = id3_size(source_.file().bytes(0, 10));
}

void Demuxer::choose_stream() {
  for (AVStream* each : std::span(format_->streams, format_->nb_streams)) {
    const bool is_sound = each->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
    if (is_sound) ++sound_track_count_;
    if (is_sound && stream_ == nullptr && avcodec_find_decoder(each->codecpar->codec_id) != nullptr) {
      stream_ = each;
    } else {
      each->discard = AVDISCARD_ALL;
    }
  }
  if (stream_ != nullptr) return;
  if (container_.is_guess) refuse("cannot be read as audio: its format is not known");
  if (sound_track_count_ == 0) refuse("holds no audio: it has no sound track");
  refuse("cannot be read as audio: FFmpeg has no decoder for its sound track");
}

bool Demuxer::has_timestamps() const {
  if (is("avi")) return false;
  return (format_->iformat->flags & (AVFMT_NOTIMESTAMPS | AVFMT_GENERIC_INDEX)) == 0 || is("ogg") || is("flac") ||
         is("wav") || is("w64");
}

double Demuxer::stated_length() const {
  const bool is_estimate = format_->duration_estimation_method == AVFMT_DURATION_FROM_BITRATE;
  const bool states_one = av_match_name(format_->iformat->name, "ape,avi,flac,mov,mp3,tta,wv") != 0;
  const bool is_placeholder = is("avi") && source_.file().bytes(4, 4) == "\xff\xff\xff\xff";  // written to a pipe
  if (!states_one || is_estimate || is_placeholder || stream_->duration <= 0) return 0;
  return static_cast<double>(stream_->duration) * av_q2d(stream_->time_base);
}

Index Demuxer::end_of_container() const {
  // These are read by their index, so reading stops with the sound, wherever that lies.
  if (is("mov") || is("avi") || is("mxf")) return source_.file().size();
  return std::min<Index>(avio_tell(source_.io()), source_.file().size());
}

/// The next of any stream; null at the end.
Owned<AVPacket> Demuxer::read_packet() {
  constexpr int most_failures_in_a_row = 1000;
  Owned<AVPacket> packet = own(av_packet_alloc());
  for (int failures = 0; failures < most_failures_in_a_row; ++failures) {
    const Index earlier = complaints;
    const int status = source_.check(av_read_frame(format_.get(), packet.get()));
    if (complaints != earlier) met_damage_ = true;
    if (status >= 0) return packet;
    if (status == AVERROR_EOF || avio_feof(source_.io()) != 0) break;
    if (status != AVERROR(EAGAIN)) met_damage_ = true;
  }
  return nullptr;
}

/// Raw MP3 and AAC may have anything between their frames: tags where files were joined, or damage.
bool Demuxer::is_audio(const AVPacket& packet) {
  if (packet.stream_index != stream_->index || packet.size == 0) return false;
  if (!is("mp3") && !is("aac")) return true;
  const Index expected = std::exchange(end_of_packet_, packet.pos + packet.size);
  // A recording of a broadcast starts inside a frame, and the first whole one may be a header.
  constexpr Index leeway_at_start = 4096;
  const bool skips_bytes = packet.pos > expected + (next_number_ == 0 ? leeway_at_start : 0);
  if (skips_bytes && !starts_with_tag(source_.file().bytes(expected, 16))) met_damage_ = true;
  if (is("aac")) return true;
  const std::string_view bytes = bytes_of(packet);
  if (packet.pos >= 0 && packet.pos < end_of_tag_) return false;
  if (starts_with_tag(bytes)) {
    const std::size_t id3 = std::min(bytes.find("ID3"), bytes.size());
    end_of_tag_ = packet.pos + static_cast<Index>(id3) + id3_size(bytes.substr(id3));
    return false;
  }
  if (bytes.find_first_not_of('\0') == std::string_view::npos) return false;
  if (!has_mpeg_sync(bytes)) met_damage_ = true;
  return true;
}

Packet Demuxer::next() {
  Owned<AVPacket> data = std::move(found_);
  while (!data) {
    data = read_packet();
    if (!data) break;
    if (!is_audio(*data)) data.reset();
  }
  const std::vector<Index>& breaks = container_.hints.breaks;
  for (; data && breaks_passed_ < breaks.size() && breaks[breaks_passed_] <= data->pos; ++breaks_passed_)
    met_damage_ = true;
  Packet packet{.data = std::move(data),
                .number = next_number_++,
                .bytes_before = bytes_so_far_,
                .follows_damage = std::exchange(met_damage_, false)};
  if (packet.data) bytes_so_far_ += packet.data->size;
  return packet;
}

bool Demuxer::seek(const Bookmark& bookmark) {
  const int flags = format_->iformat->flags;
  const bool by_byte = (flags & AVFMT_NO_BYTE_SEEK) == 0 && (flags & (AVFMT_GENERIC_INDEX | AVFMT_TS_DISCONT)) != 0;
  const int status = by_byte ? av_seek_frame(format_.get(), -1, bookmark.position, AVSEEK_FLAG_BYTE)
                             : av_seek_frame(format_.get(), stream_->index, bookmark.time, AVSEEK_FLAG_BACKWARD);
  if (source_.check(status) < 0) return false;
  end_of_tag_ = 0;
  for (Packet packet = next(); packet.data && packet.data->pos <= bookmark.position; packet = next()) {
    if (packet.data->pos != bookmark.position || digest_of(*packet.data) != bookmark.digest) continue;
    found_ = std::move(packet.data);
    next_number_ = bookmark.number;
    bytes_so_far_ = bookmark.bytes_before;
    return true;
  }
  return false;
}

}  // namespace sonoflow::nodes::ffmpeg
