// Which of the twelve pitch classes the bins of a spectrum belong to. Class 0 is C.
#pragma once

#include "nodes/features/filter_design.hpp"

namespace sonoflow::kernels {

inline constexpr Index pitch_classes = 12;

/// The class of the nearest note, or of the higher of two. `tuning` is in semitones from A at 440 Hz.
Index pitch_class_of(double hertz, double tuning);

/// librosa's filters.chroma, on even bins from 0 Hz: a Gaussian round each note, no narrower than a bin, under a broad
/// one round 880 Hz.
Filters chroma_filters(const Axis& bins, double tuning);

}  // namespace sonoflow::kernels
