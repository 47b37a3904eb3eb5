// Which axes of a tensor are steps in time, and which describe one step.
#pragma once

#include <sonoflow/tensor.hpp>

namespace sonoflow::kernels {

inline bool is_sequence(const Axis& axis) { return axis.name == "time" || axis.name == "segment"; }

/// The axes other than time and segment, which must be adjacent.
struct FeatureAxes {
  int first = 0, last = 0;
  Index count = 0;  // of features

  FeatureAxes() = default;
  explicit FeatureAxes(const Spec& spec) : last(spec.rank()) {
    while (first < last && is_sequence(spec.axes[first])) ++first;
    while (first < last && is_sequence(spec.axes[last - 1])) --last;
    for (int i = first; i < last; ++i) {
      if (is_sequence(spec.axes[i])) fail("needs time as the first or last axis, but got ", spec, "; add a transpose");
    }
    count = spec.count(first, last);
  }
  /// One axis alone.
  FeatureAxes(const Spec& spec, std::string_view name)
      : first(spec.position(name)), last(first + 1), count(spec.count(first, last)) {}

  Extents of(const Tensor& tensor) const { return tensor.around(first, last); }
};

}  // namespace sonoflow::kernels
