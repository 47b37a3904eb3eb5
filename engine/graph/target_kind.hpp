// What a graph learns from, which decides how its data is read.
#pragma once

#include <cstdint>

namespace sonoflow {

enum class TargetKind : std::uint8_t {
  one_label,
  several_labels,  // any number for a clip, also none
  numbers,
  none  // its losses compare the graph's own tensors
};

inline bool has_classes(TargetKind kind) { return kind == TargetKind::one_label || kind == TargetKind::several_labels; }

/// For messages, after "takes".
inline const char* describe(TargetKind kind) {
  if (kind == TargetKind::one_label) return "just one label for a clip";
  if (kind == TargetKind::several_labels) return "several labels for a clip";
  return kind == TargetKind::numbers ? "numbers" : "no labels";
}

}  // namespace sonoflow
