// Chooses a file's decoder by its content.
#pragma once

#include "nodes/io/audio.hpp"

namespace sonoflow::nodes {

/// A file with one of these is meant to be audio, so it is reported if it cannot be read.
inline constexpr const char* audio_extensions =
    "wav wave flac ogg oga opus mp3 aif aiff aifc au snd caf w64 rf64 sph m4a aac webm wma "
    "mp2 m4b mka amr ac3 wv ape tta mp4 mov mkv 3gp";

/// Finds what a file holds, with any files that are joined on to it.
std::shared_ptr<Audio> examine(const Reading& reading);

}  // namespace sonoflow::nodes
