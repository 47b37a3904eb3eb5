// The bytes of a WAV file that come before its samples.
#pragma once

#include <sonoflow/spec.hpp>

namespace sonoflow::kernels {

struct WaveFormat {
  Index rate = 0, channels = 0;
  int sample_bytes = 0;  // 2 or 3 for integers, and 4 for floats

  Index frame_bytes() const { return channels * sample_bytes; }
};

/// Whether that many frames pass the 4 GB that a plain header can state.
bool needs_rf64(const WaveFormat& format, Index frames);

/// With `has_room`, the header has the same size for any number of frames, and is that of RF64 (EBU Tech 3306) if
/// they need it. Samples of an odd size in all must be followed by a byte of padding.
std::string wave_header(const WaveFormat& format, Index frames, bool has_room);

}  // namespace sonoflow::kernels
