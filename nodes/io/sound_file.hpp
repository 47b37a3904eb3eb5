// Audio that libsndfile opens: whole FLAC files, uncompressed samples in containers other than WAV,
// and old formats that FFmpeg lacks.
#pragma once

#include "nodes/io/audio.hpp"

namespace sonoflow::nodes {

struct SoundFile {
  std::shared_ptr<Audio> audio;  // null if libsndfile cannot open the file
  Index end = 0;                 // where another file is joined on; else the size of this one
  bool is_reliable = false;      // otherwise its length may be wrong, and FFmpeg should be tried first
};

/// libsndfile's MPEG decoder prints its complaints, so give it no such file that FFmpeg can read.
SoundFile open_sound_file(const InputFile& file);

/// For formats that have no header, and so are known by the file's extension alone.
SoundFile open_sound_file_by_name(const InputFile& file);

}  // namespace sonoflow::nodes
