#include "nodes/io/ffmpeg/codec.hpp"

extern "C" {
#include <libavcodec/vorbis_parser.h>
}

namespace sonoflow::nodes::ffmpeg {
namespace {

/// libopus gives every packet's frames at once; FFmpeg's own decoder holds some back.
const AVCodec* decoder_for(AVCodecID id) {
  const AVCodec* preferred = id == AV_CODEC_ID_OPUS ? avcodec_find_decoder_by_name("libopus") : nullptr;
  return preferred != nullptr ? preferred : avcodec_find_decoder(id);
}

/// From the side data that FFmpeg calls SKIP_SAMPLES.
void read_trimming(const std::uint8_t* data, std::size_t size, PacketSound& sound) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const auto field = [&](Index at) { return std::max(static_cast<std::int32_t>(number_at(bytes, at, 4)), 0); };
  if (field(0) > 0) sound.delay = sound.frames + field(0);
  sound.padding = field(4);
}

std::optional<double> seconds_of(std::int64_t time, AVRational base) {
  if (time == AV_NOPTS_VALUE) return std::nullopt;
  return static_cast<double>(time) * av_q2d(base);
}

template <class T>
void interleave(const AVFrame& frame, float scale, float zero, float* out) {
  const Index channels = frame.ch_layout.nb_channels, frames = frame.nb_samples;
  const bool is_planar = av_sample_fmt_is_planar(static_cast<AVSampleFormat>(frame.format)) != 0;
  const auto plane = [&](Index number) { return reinterpret_cast<const T*>(frame.extended_data[number]); };
  const auto convert = [=](T value) { return (static_cast<float>(value) - zero) * scale; };
  if (!is_planar || channels == 1) {
    std::transform(plane(0), plane(0) + frames * channels, out, convert);
    return;
  }
  if (channels == 2) {  // with a known stride, the compiler makes vector code
    const T* left = plane(0);
    const T* right = plane(1);
    for (Index i = 0; i < frames; ++i) {
      out[2 * i] = convert(left[i]);
      out[2 * i + 1] = convert(right[i]);
    }
    return;
  }
  for (Index channel = 0; channel < channels; ++channel) {
    const T* values = plane(channel);
    for (Index i = 0; i < frames; ++i) out[i * channels + channel] = convert(values[i]);
  }
}

void to_floats(const AVFrame& frame, float* out) {
  switch (av_get_packed_sample_fmt(static_cast<AVSampleFormat>(frame.format))) {
    case AV_SAMPLE_FMT_U8:
      return interleave<std::uint8_t>(frame, 0x1p-7F, 128, out);
    case AV_SAMPLE_FMT_S16:
      return interleave<std::int16_t>(frame, 0x1p-15F, 0, out);
    case AV_SAMPLE_FMT_S32:
      return interleave<std::int32_t>(frame, 0x1p-31F, 0, out);
    case AV_SAMPLE_FMT_S64:
      return interleave<std::int64_t>(frame, 0x1p-63F, 0, out);
    case AV_SAMPLE_FMT_FLT:
      return interleave<float>(frame, 1, 0, out);
    case AV_SAMPLE_FMT_DBL:
      return interleave<double>(frame, 1, 0, out);
    default:
      refuse("cannot be read as audio: its decoder gives samples of an unknown type");
  }
}

/// RFC 6716, section 3.1.
Index opus_frames(std::string_view packet) {
  constexpr std::array<Index, 4> speech{480, 960, 1920, 2880}, music{120, 240, 480, 960};
  constexpr Index first_hybrid = 12, first_music = 16;
  const Index configuration = number_at(packet, 0, 1) >> 3, packing = number_at(packet, 0, 1) & 3;
  const std::array<Index, 4> counts{1, 2, 2, number_at(packet, 1, 1) & 0x3f};
  if (configuration >= first_music) return counts[packing] * music[configuration % 4];
  return counts[packing] * speech[configuration % (configuration >= first_hybrid ? 2 : 4)];
}

/// ISO 11172-3, section 2.4.2.3.
Index mpeg_frames(Index header) {
  constexpr Index layer_1 = 3, layer_3 = 1, version_1 = 3;
  const Index version = header >> 19 & 3, layer = header >> 17 & 3;
  if (layer == layer_1) return 384;
  return layer == layer_3 && version != version_1 ? 576 : 1152;
}

/// The bits of a header that give its sync code, version, layer and rate, and whether it is mono.
Index mpeg_format(Index header) {
  constexpr Index fixed_bits = 0xfffe'0c00, mono = 0xc0;
  return (header & fixed_bits) | ((header & mono) == mono ? 1 : 0);
}

}  // namespace

Codec::Codec(const AVStream& stream) {
  const AVCodec* decoder = decoder_for(stream.codecpar->codec_id);
  context_ = own(avcodec_alloc_context3(decoder));
  checked(avcodec_parameters_to_context(context_.get(), stream.codecpar));
  context_->pkt_timebase = stream.time_base;
  context_->thread_count = 1;
  context_->flags2 |= AV_CODEC_FLAG2_SKIP_MANUAL;
  if (decoder->id == AV_CODEC_ID_OPUS) context_->request_sample_fmt = AV_SAMPLE_FMT_FLT;
  const bool has_checksums =
      decoder->id == AV_CODEC_ID_FLAC || decoder->id == AV_CODEC_ID_TTA || decoder->id == AV_CODEC_ID_WAVPACK;
  if (has_checksums) context_->err_recognition = AV_EF_CRCCHECK | AV_EF_EXPLODE;
  if (const int status = checked(avcodec_open2(context_.get(), decoder, nullptr)); status < 0)
    refuse("cannot be read as audio: the header of its ", decoder->name, " track is unusable (", error_text(status),
           ")");
}

PacketSound Codec::decode(const Packet& packet, std::vector<float>& interleaved) {
  constexpr int most_failures = 16;  // a decoder may fail again and again on the same bytes
  PacketSound sound;
  int failures = checked(avcodec_send_packet(context_.get(), packet.data.get())) < 0 ? 1 : 0;
  while (failures < most_failures) {
    const int status = checked(avcodec_receive_frame(context_.get(), frame_.get()));
    if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) break;
    if (status < 0) {
      ++failures;
    } else {
      take_frame(sound, interleaved);
    }
  }
  sound.failed = sound.failed || (failures > 0 && packet.data);
  return sound;
}

void Codec::take_frame(PacketSound& sound, std::vector<float>& interleaved) const {
  const AVFrame& frame = *frame_;
  if (sound.frames == 0) {
    sound.rate = frame.sample_rate;
    sound.channels = frame.ch_layout.nb_channels;
    sound.time = seconds_of(frame.pts, context_->pkt_timebase);
    check_format(sound.rate, sound.channels);
  } else if (frame.sample_rate != sound.rate || frame.ch_layout.nb_channels != sound.channels) {
    sound.failed = true;
    return;
  }
  if (const AVFrameSideData* side = av_frame_get_side_data(&frame, AV_FRAME_DATA_SKIP_SAMPLES))
    read_trimming(side->data, side->size, sound);
  sound.frames += frame.nb_samples;
  if ((frame.flags & AV_FRAME_FLAG_DISCARD) != 0) sound.delay = std::max(sound.delay, sound.frames);
  const std::size_t used = interleaved.size();
  interleaved.resize(used + frame.nb_samples * sound.channels);
  to_floats(frame, interleaved.data() + used);
}

std::optional<double> Codec::restart_interval() const {
  // A new decoder of the second kind fills noisy bands with other random numbers, and its containers are slower to
  // open.
  constexpr double often = 10, seldom = 60;
  const AVCodecID id = context_->codec_id;
  if (id >= AV_CODEC_ID_PCM_S16LE && id < AV_CODEC_ID_ADPCM_IMA_QT) return often;
  switch (id) {
    case AV_CODEC_ID_ADPCM_IMA_WAV:
    case AV_CODEC_ID_ADPCM_MS:
    case AV_CODEC_ID_ALAC:
    case AV_CODEC_ID_FLAC:
    case AV_CODEC_ID_MP1:
    case AV_CODEC_ID_MP2:
    case AV_CODEC_ID_MP3:
    case AV_CODEC_ID_OPUS:
    case AV_CODEC_ID_TTA:
    case AV_CODEC_ID_VORBIS:
    case AV_CODEC_ID_WAVPACK:
      return often;
    case AV_CODEC_ID_AAC:
      if (context_->profile == AV_PROFILE_AAC_USAC) return std::nullopt;
      return seldom;
    case AV_CODEC_ID_AC3:
    case AV_CODEC_ID_AMR_NB:
    case AV_CODEC_ID_AMR_WB:
    case AV_CODEC_ID_EAC3:
    case AV_CODEC_ID_WMAV1:
    case AV_CODEC_ID_WMAV2:
      return seldom;
    default:
      return std::nullopt;
  }
}

bool Codec::stores_floats() const {
  const AVSampleFormat type = av_get_packed_sample_fmt(context_->sample_fmt);
  const bool is_lossless = (avcodec_descriptor_get(context_->codec_id)->props & AV_CODEC_PROP_LOSSLESS) != 0;
  return is_lossless && context_->codec_id != AV_CODEC_ID_DTS &&
         (type == AV_SAMPLE_FMT_FLT || type == AV_SAMPLE_FMT_DBL);
}

PacketCounter::PacketCounter(const Demuxer& demuxer) : stream_(demuxer.stream()) {
  const AVCodecParameters& track = *stream_.codecpar;
  if (demuxer.is("mp3")) codec_ = AV_CODEC_ID_MP3;
  if (demuxer.is("ogg")) codec_ = track.codec_id;
  if (codec_ != AV_CODEC_ID_VORBIS) return;
  vorbis_.reset(av_vorbis_parse_init(track.extradata, track.extradata_size),
                [](AVVorbisParseContext* parser) { av_vorbis_parse_free(&parser); });
}

/// 0 or less if it is not known.
Index PacketCounter::frames_in(const AVPacket& packet) {
  const std::string_view bytes(reinterpret_cast<const char*>(packet.data), packet.size);
  if (vorbis_) return av_vorbis_parse_frame(vorbis_.get(), packet.data, packet.size);
  if (codec_ == AV_CODEC_ID_OPUS) return opus_frames(bytes);
  if (codec_ != AV_CODEC_ID_MP3) return 0;
  const Index header = number_at(bytes, 0, 4, true);
  if (!mpeg_format_) mpeg_format_ = mpeg_format(header);
  return mpeg_format(header) == mpeg_format_ ? mpeg_frames(header) : 0;
}

std::optional<PacketSound> PacketCounter::count(const AVPacket& packet, Index rate, Index channels) {
  const Index frames = frames_in(packet);
  if (frames <= 0) return std::nullopt;
  PacketSound sound{.rate = rate, .channels = channels, .time = seconds_of(packet.pts, stream_.time_base)};
  std::size_t size = 0;
  if (const std::uint8_t* side = av_packet_get_side_data(&packet, AV_PKT_DATA_SKIP_SAMPLES, &size))
    read_trimming(side, size, sound);
  sound.frames = frames;
  return sound;
}

}  // namespace sonoflow::nodes::ffmpeg
