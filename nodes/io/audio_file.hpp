// One open audio file, decoded by libsndfile.
#pragma once

#include <sndfile.h>

#include <memory>
#include <sonoflow/host.hpp>

namespace sonoflow::nodes {

class AudioFile {
 public:
  AudioFile(Host host, const char* path);

  Index rate() const { return info_.samplerate; }
  Index channels() const { return info_.channels; }

  struct Length {
    Index frames;  // that can be read
    bool cut_off;  // the header promises more
  };
  /// Leaves the read position undefined.
  Length measure();

  void seek(Index frame);
  /// Reads interleaved frames; fewer than `count` at the end of the file.
  Index read(float* interleaved, Index count);

  /// A good `count` for `read`: the block stays in cache.
  Index block_frames() const { return ceil_div(32768, channels()); }

 private:
  void open();
  bool header_promises_more() const;

  Host host_;
  const char* path_;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_{nullptr, sf_close};
  int plain_sample_bytes_ = 0;  // of PCM that we convert ourselves, several times faster; else 0
};

}  // namespace sonoflow::nodes
