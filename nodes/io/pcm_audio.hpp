// Samples that lie uncompressed in a file, which we read several times faster than the libraries do.
#pragma once

#include "nodes/io/chunks.hpp"

namespace sonoflow::nodes {

struct PcmEncoding {
  enum class Kind : std::uint8_t { signed_integer, unsigned_integer, floating, a_law, mu_law };

  Kind kind = Kind::signed_integer;
  Index bytes = 2;  // 1 to 8 for signed integers, 4 or 8 for floats, and otherwise 1
  bool big_endian = false;
};

class PcmAudio final : public Audio {
 public:
  PcmAudio(const InputFile& file, const SampleBytes& place, const PcmEncoding& encoding, Index rate, Index channels);

  void read(const Reading& reading, Index start, Index count, const Consumer& consume) const override;

 private:
  ByteRange range_;
  PcmEncoding encoding_;
};

}  // namespace sonoflow::nodes
