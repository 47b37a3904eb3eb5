// The header of a WAV file: RIFF, RIFX or RF64.
#pragma once

#include <optional>

#include "nodes/io/pcm_audio.hpp"

namespace sonoflow::nodes {

struct WaveHeader {
  Index format_tag = 0, rate = 0, channels = 0;
  std::optional<PcmEncoding> encoding;  // none if the samples are compressed, or packed in an odd way
  Index data_start = 0, stated_bytes = 0;
  bool big_endian = false;
};

/// None if the file is no WAV, or its chunks cannot be followed. Refuses one that is malformed.
std::optional<WaveHeader> read_wave_header(const InputFile& file);

}  // namespace sonoflow::nodes
