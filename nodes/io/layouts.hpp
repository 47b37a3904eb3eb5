// Quick walks through Ogg, FLAC, MP4, AIFF and CAF files, which decode nothing. They find where another file is
// joined on, since decoders stop or stumble there, and whether the first is whole.
#pragma once

#include <vector>

#include "nodes/io/input_file.hpp"

namespace sonoflow::nodes {

struct Layout {
  Index end = 0;                // where the next file starts; else the size of this one
  bool is_whole = true;         // it ends as it should, and a FLAC file has every frame that it states
  std::vector<Index> breaks{};  // the places that follow missing or damaged pages
  Index last_granule = 0;       // the count of frames that an Ogg file's last page states
};

Layout walk_ogg(const InputFile& file);
Layout walk_flac(const InputFile& file);
Layout walk_mp4(const InputFile& file);
Layout walk_aiff(const InputFile& file);
Layout walk_caf(const InputFile& file);

}  // namespace sonoflow::nodes
