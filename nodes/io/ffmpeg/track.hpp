// A surveyed sound track, whose runs are decoded on demand. A run is always decoded by a decoder that was
// started at its entry, so its bits do not depend on the order of reading.
#pragma once

#include "nodes/io/ffmpeg/survey.hpp"

namespace sonoflow::nodes::ffmpeg {

class Track final : public BlockStream {
 public:
  Track(ByteRange range, Container container, std::vector<Run> runs)
      : range_(range), container_(std::move(container)), runs_(std::move(runs)) {}

  const std::vector<Run>& runs() const { return runs_; }

  Index block_count() const override { return std::ssize(runs_); }
  Index entry_before(Index block) const override { return runs_[block].entry; }
  std::unique_ptr<BlockDecoder> open(const InputFile& file) const override;

 private:
  class Decoder;

  ByteRange range_;
  Container container_;
  std::vector<Run> runs_;
  mutable std::atomic<bool> can_seek_ = true;  // else a place is reached by passing over the packets before it
};

}  // namespace sonoflow::nodes::ffmpeg
