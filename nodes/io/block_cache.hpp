// Ranges of audio whose decoder can start only at certain places. Decoders stay open between ranges,
// and the latest blocks are kept, so ranges that come roughly in order decode each block once.
#pragma once

#include "nodes/io/audio.hpp"

namespace sonoflow::nodes {

/// About this many samples, of all channels, make a block.
inline constexpr Index block_samples = Index{1} << 17;

struct DecodedBlock {
  std::vector<float> samples;          // interleaved
  Index first_lost = 0, end_lost = 0;  // frames that were expected, but could not be decoded
};

class BlockDecoder {
 public:
  virtual ~BlockDecoder() = default;
  /// `block` is an entry, or follows the one that was decoded last.
  virtual DecodedBlock decode(Index block) = 0;
};

class BlockStream : public std::enable_shared_from_this<BlockStream> {
 public:
  BlockStream();
  virtual ~BlockStream() = default;

  virtual Index block_count() const = 0;
  /// The last block, up to this one, at which a decoder can start.
  virtual Index entry_before(Index block) const = 0;
  virtual std::unique_ptr<BlockDecoder> open(const InputFile& file) const = 0;

  /// From the cache that all streams share, or else decoded now.
  std::shared_ptr<const DecodedBlock> block(const InputFile& file, Index number) const;
  /// Offers the cache a block that was decoded along the way.
  void keep(Index number, DecodedBlock decoded) const;

  /// No two streams of a process have the same.
  Index id() const { return id_; }

 private:
  Index id_;
};

}  // namespace sonoflow::nodes
