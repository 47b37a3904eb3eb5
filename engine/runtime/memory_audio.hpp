// Samples in memory, as a file that a graph's reader can open. So they are mixed and resampled
// exactly as a file's would be.
#pragma once

#include <sonoflow/spec.hpp>

#include "common/process.hpp"

namespace sonoflow {

/// Interleaved little-endian samples.
struct PcmFormat {
  Index rate = 0, channels = 1, sample_bytes = 4;
  bool is_float = true;

  /// From TYPE:RATE:CHANNELS, such as s16le:44100:2.
  static PcmFormat parse(const std::string& text);

  Index frame_bytes() const { return channels * sample_bytes; }
};

class MemoryAudio {
 public:
  MemoryAudio(const PcmFormat& format, std::string_view samples);

  /// Valid while this lasts.
  std::string path() const { return "/proc/self/fd/" + std::to_string(file_.number()); }

 private:
  Descriptor file_;
};

}  // namespace sonoflow
