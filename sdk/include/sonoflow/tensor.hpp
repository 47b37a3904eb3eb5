// A view of the tensors of one or more clips.
#pragma once

#include <sonoflow/spec.hpp>

namespace sonoflow {

/// Data seen as [outer][size][inner] around some of its axes. `outer` takes in the clips.
struct Extents {
  Index outer = 1, size = 1, inner = 1;

  Index total() const { return outer * size * inner; }
};

class Tensor : public sono_tensor {
 public:
  Tensor(const sono_tensor& raw) : sono_tensor(raw) {}

  /// False for a gradient that is not wanted.
  explicit operator bool() const { return data != nullptr; }
  float& operator[](Index i) const { return data[i]; }

  /// The size of an axis; negative positions count from the end.
  Index dim(int axis) const { return shape[axis < 0 ? rank + axis : axis]; }

  /// Around axes [first, last).
  Extents around(int first, int last) const {
    Extents extents{.outer = clips};
    for (int i = 0; i < rank; ++i) {
      (i < first ? extents.outer : i < last ? extents.size : extents.inner) *= shape[i];
    }
    return extents;
  }

  Extents around(int axis) const {
    const int position = axis < 0 ? rank + axis : axis;
    return around(position, position + 1);
  }

  Index clip_size() const { return around(0, rank).size; }
  Index size() const { return clips * clip_size(); }
};

}  // namespace sonoflow
