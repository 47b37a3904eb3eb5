// Ranges of audio files by their paths, for many threads. What was learned about a file is remembered
// for as long as it is unchanged, since that may have taken a pass through all of it.
#pragma once

#include "nodes/io/audio.hpp"

namespace sonoflow::nodes {

/// Warns of whatever is missing or odd.
sono_media measure_audio(Host host, const std::string& path);

/// Passes on frames [start, start + count) in order, in blocks that stay in cache.
void read_frames(Host host, const std::string& path, const sono_media& media, Index start, Index count,
                 const Audio::Consumer& consume);

}  // namespace sonoflow::nodes
