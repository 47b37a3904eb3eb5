// One pass through a sound track, which settles where each packet's frames belong in time. Later reads
// follow this map, and so depend neither on timestamps nor on where a decoder was started.
#pragma once

#include "nodes/io/block_cache.hpp"
#include "nodes/io/ffmpeg/codec.hpp"

namespace sonoflow::nodes::ffmpeg {

/// Packets whose frames follow one another without a break; a block of the cache.
struct Run {
  Index first_packet = 0, end_packet = 0;
  Index bytes_to_end = 0;  // in all packets before `end_packet`
  Index rate = 0, channels = 0;
  Index decoded = 0, skipped = 0, frames = 0;  // of the decoded frames, the first are skipped and the next are used

  /// The run at which the decoder of this one is started. If that is this one, and not the first, the
  /// decoder is primed with the packets from `lead_in` on.
  Index entry = 0;
  Bookmark lead_in{};

  double gap = 0;  // seconds that are missing before it
  bool follows_damage = false;
  bool may_be_early = false;  // an unknown time is missing before it
};

struct Survey {
  std::vector<Run> runs;
  std::vector<DecodedBlock> first_blocks;  // if it had to decode them; so a short file is decoded once
  bool stores_floats = false, is_cut_off = false;
  double stated_length = 0;  // seconds, or 0
  Index sound_track_count = 0;
  Index end_of_sound = 0, end = 0;  // as SoundTrack has them
};

Survey survey(const InputFile& file, const Container& container);

}  // namespace sonoflow::nodes::ffmpeg
