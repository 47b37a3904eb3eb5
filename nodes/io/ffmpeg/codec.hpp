// What one packet of audio gives: by decoding it, or for some codecs by reading its first bytes.
#pragma once

#include <optional>

#include "nodes/io/ffmpeg/demuxer.hpp"

struct AVVorbisParseContext;

namespace sonoflow::nodes::ffmpeg {

struct PacketSound {
  Index rate = 0, channels = 0, frames = 0;
  Index delay = 0;               // frames from here on that only prime the decoder; may reach into later packets
  Index padding = 0;             // frames at the end that only fill the packet
  std::optional<double> time{};  // of the first frame, in seconds
  bool failed = false;
};

class Codec {
 public:
  explicit Codec(const AVStream& stream);

  /// Appends every frame to `interleaved`, delay and padding too.
  PacketSound decode(const Packet& packet, std::vector<float>& interleaved);

  /// How many seconds apart a new decoder may take over, once it has had a few packets; none if it never can.
  std::optional<double> restart_interval() const;
  bool stores_floats() const;

 private:
  void take_frame(PacketSound& sound, std::vector<float>& interleaved) const;

  Owned<AVCodecContext> context_;
  Owned<AVFrame> frame_ = own(av_frame_alloc());
};

/// Tells the same as `Codec` in a fraction of the time, for raw MP3 and for Vorbis and Opus in
/// Ogg. There, a frame's header or a page's checksum shows damage, so decoding would find nothing more.
class PacketCounter {
 public:
  explicit PacketCounter(const Demuxer& demuxer);

  /// It must see every packet. None if it cannot tell, or if the format may have changed.
  std::optional<PacketSound> count(const AVPacket& packet, Index rate, Index channels);

 private:
  Index frames_in(const AVPacket& packet);

  const AVStream& stream_;
  AVCodecID codec_ = AV_CODEC_ID_NONE;
  std::shared_ptr<AVVorbisParseContext> vorbis_;
  std::optional<Index> mpeg_format_;
};

}  // namespace sonoflow::nodes::ffmpeg
