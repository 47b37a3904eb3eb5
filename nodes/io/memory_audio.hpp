// Samples that a program or a pipe has put in memory.
#pragma once

#include <sonoflow/extensions/reader.h>

#include "nodes/io/audio.hpp"

namespace sonoflow::nodes {

/// Passes on frames [start, start + count) times the memory's gain, in the same blocks as a file of them would.
inline void read_frames(Host host, const sono_memory& memory, Index start, Index count,
                        const Audio::Consumer& consume) {
  const Index channels = memory.media.channels;
  const Index block_frames = frames_per_block(channels);
  const auto gain = static_cast<float>(memory.gain);
  for (Index done = 0; done < count; done += block_frames) {
    const Index frames = std::min(count - done, block_frames);
    const float* block = memory.samples + (start + done) * channels;
    if (gain == 1) {
      consume(block, frames);
      continue;
    }
    const auto scaled = host.scratch(frames * channels);
    for (Index i = 0; i < frames * channels; ++i) scaled[i] = block[i] * gain;
    consume(scaled.get(), frames);
  }
}

}  // namespace sonoflow::nodes
