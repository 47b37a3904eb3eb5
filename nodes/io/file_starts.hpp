// Where another audio file starts inside a file, as when files of any formats were joined end to end.
#pragma once

#include "nodes/io/input_file.hpp"

namespace sonoflow::nodes {

/// Whether a file starts at `position` with a header that samples or compressed data do not hold by chance.
bool starts_file(const InputFile& file, Index position);

/// Where to go on reading after a container that ends at `end`: at the next file, or at bytes that may be audio. It
/// is the size of the file if only tags, an index or padding follow. A header is looked for from `end_of_sound` on.
Index next_part(const InputFile& file, Index end_of_sound, Index end);

}  // namespace sonoflow::nodes
