// The way into the module that uses FFmpeg's libraries. Loading them and the 70 or so that they need
// takes about 10 ms, so it waits for the first file that needs them.
#pragma once

#include "nodes/io/audio.hpp"

namespace sonoflow::nodes {

/// What is already known about a file.
struct FfmpegHints {
  std::string format{};         // FFmpeg's name for it, if it has no header to tell
  bool ignores_length = false;  // it is a WAV file whose samples run to the last byte
  bool is_cut_off = false;
  std::vector<Index> breaks{};  // byte positions, in order, before which something is missing
  Index last_granule = 0;       // of an Ogg file
};

struct SoundTrack {
  Sections sections;       // one for each stretch of one rate and channel count
  Index end_of_sound = 0;  // the byte after its last packet
  Index end = 0;           // the byte at which FFmpeg found the container to end
};

/// Goes through the whole file once.
SoundTrack open_with_ffmpeg(const InputFile& file, const FfmpegHints& hints);

/// The module's one exported function. It is built with the io plugin, so C++ may cross.
extern "C" __attribute__((visibility("default"))) void sonoflow_ffmpeg_open(const InputFile& file,
                                                                            const FfmpegHints& hints,
                                                                            SoundTrack& sound);

}  // namespace sonoflow::nodes
