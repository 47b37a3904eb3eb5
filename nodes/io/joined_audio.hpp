// Sections that follow one another in a file, as one stretch of audio.
#pragma once

#include "nodes/io/audio.hpp"

namespace sonoflow::nodes {

/// It has the highest rate and the most channels of any section, and every section keeps its duration.
std::shared_ptr<Audio> join(const Sections& sections);

}  // namespace sonoflow::nodes
