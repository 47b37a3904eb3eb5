// Floats that were saved on the scale of 16-, 24- or 32-bit integers, rather than between -1 and 1.
#pragma once

#include "nodes/io/audio.hpp"

namespace sonoflow::nodes {

struct FloatScale {
  float gain = 1;        // that brings the samples between -1 and 1
  std::string remark{};  // for the user, unless the gain is 1
};

/// Passes on frames [start, start + count) in order.
using FrameSource = std::function<void(Index start, Index count, const Audio::Consumer& consume)>;

FloatScale find_float_scale(const sono_media& media, const FrameSource& read);

/// `audio` itself, or all of it divided by the full scale of the narrowest integers that hold its peak.
std::shared_ptr<Audio> at_unit_scale(std::shared_ptr<Audio> audio, const Reading& reading);

}  // namespace sonoflow::nodes
