// How raw samples are stored as bytes.
#pragma once

#include <sonoflow/spec.hpp>

namespace sonoflow {

/// Interleaved little-endian samples.
struct PcmFormat {
  Index rate = 0, channels = 1, sample_bytes = 4;
  bool is_float = true;

  /// From TYPE:RATE:CHANNELS, such as s16le:44100:2.
  static PcmFormat parse(const std::string& text);

  Index frame_bytes() const { return channels * sample_bytes; }
  /// The whole frames in `bytes`. Integers become floats from -1 to 1.
  std::vector<float> decode(std::string_view bytes) const;
};

}  // namespace sonoflow
