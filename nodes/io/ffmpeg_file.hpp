// Audio that the ffmpeg program decodes, into a pipe.
#pragma once

#include <sonoflow/process.hpp>

#include "nodes/io/sound_file.hpp"

namespace sonoflow::nodes {

class FfmpegFile final : public Decoder {
 public:
  explicit FfmpegFile(const std::string& path);

  Length measure() override { return {-1, false}; }
  bool ended_early() override { return cut_off_ || !process_.succeeded() || !process_.errors().empty(); }
  void seek(Index frame) override {
    if (frame != 0) fail("ffmpeg's output cannot be sought in");
  }
  Index read(float* interleaved, Index count) override { return sf_readf_float(pipe_.get(), interleaved, count); }

 private:
  bool cut_off_;
  Process process_;
  SoundHandle pipe_{nullptr, sf_close};
};

}  // namespace sonoflow::nodes
