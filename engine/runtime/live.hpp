// Runs raw samples through a model as they arrive.
#pragma once

#include "engine/runtime/pcm_format.hpp"
#include "engine/runtime/stream.hpp"

namespace sonoflow {

/// Delivers the model's first output for each clip as soon as `descriptor` has given it, with the results that a file
/// would have. If the input ends with a clip, a last result with neither value nor error ends the file.
void stream_live(CompiledModels& compiled_models, int descriptor, const PcmFormat& format,
                 const std::function<void(ClipResult)>& deliver);

}  // namespace sonoflow
