// One open audio file, whatever decodes it.
#pragma once

#include <memory>
#include <sonoflow/host.hpp>

namespace sonoflow::nodes {

class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  Index rate = 0, channels = 0;
  /// False if only reading from the start gives exact samples, or if a seek would have to.
  bool can_seek = true;

  struct Length {
    Index frames;  // that can be read; -1 if only decoding them all tells
    bool cut_off;  // the header promises more
  };
  /// Leaves the read position undefined, unless the length is not known.
  virtual Length measure() = 0;
  /// After reading to the end of a file whose length was not known.
  virtual bool ended_early() { return false; }

  virtual void seek(Index frame) = 0;
  /// Reads interleaved frames; fewer than `count` at the end of the file.
  virtual Index read(float* interleaved, Index count) = 0;

  /// A good `count` for `read`: the block stays in cache.
  Index block_frames() const { return ceil_div(32768, channels); }
};

inline constexpr const char* audio_extensions =
    "wav wave flac ogg oga opus mp3 aif aiff aifc au snd caf w64 rf64 sph m4a aac webm wma";

/// Our own reader for plain WAV, else libsndfile, else the ffmpeg program if the name says audio.
std::unique_ptr<Decoder> open_audio(Host host, const std::string& path);

}  // namespace sonoflow::nodes
