// Floats that were saved on the scale of 16-, 24- or 32-bit integers, rather than between -1 and 1.
#pragma once

#include "nodes/io/audio.hpp"

namespace sonoflow::nodes {

/// `audio` itself, or all of it divided by the full scale of the narrowest integers that hold its peak.
std::shared_ptr<Audio> at_unit_scale(std::shared_ptr<Audio> audio, const Reading& reading);

}  // namespace sonoflow::nodes
