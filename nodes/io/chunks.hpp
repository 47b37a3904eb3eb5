// Where the samples of a WAV, AIFF, CAF or similar file end. The size in the header is only a hint: a
// recorder that lost power leaves it stale or 0, a writer to a pipe leaves a marker, and at 4 GB it wraps.
#pragma once

#include "nodes/io/audio.hpp"

namespace sonoflow::nodes {

/// How a container lays out its chunks.
struct ChunkStyle {
  Index name_bytes = 4, size_bytes = 4, alignment = 2;
  bool big_endian = false, size_counts_header = false;
};

struct SampleBytes {
  Index start = 0, count = 0;
  Index promised = 0;     // more than `count` if the file is cut off
  bool is_stale = false;  // the header states too few
  Index next_file = 0;    // where another file is joined on; else the size of this one
};

SampleBytes find_samples(const InputFile& file, Index start, Index stated_count, const ChunkStyle& style);

inline constexpr const char* stale_header_remark = "holds more audio than its header says; all of it is used";

}  // namespace sonoflow::nodes
