// Fitting a reader to a data set, so that all files give clips of one kind, and a model remembers that kind.
#pragma once

#include "engine/runtime/reader.hpp"

namespace sonoflow {

/// Gives the settings that the graph leaves to the data the values that these recordings suggest. For audio, those are
/// "auto" in `rate`, `channels` and `clip`. For anything else, it is an empty `shape`.
void settle_reader(GraphNode& node, std::vector<Recording> recordings);

/// Lays the recordings out again for a settled reader, and gives what all their clips then hold. Throws if they differ.
Spec replan_alike(const Reader& reader, std::vector<Recording>& recordings);

/// Such as "5 s, at 44100 Hz with 1 channel(s)".
std::string clip_summary(const Recording& recording);

inline bool is_from_audio(const Spec& spec) { return spec.sample_rate > 0; }

}  // namespace sonoflow
