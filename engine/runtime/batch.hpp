// The tensors of one or more clips at one output of a node.
#pragma once

#include <boost/container/small_vector.hpp>
#include <sonoflow/tensor.hpp>
#include <vector>

#include "engine/support/buffer.hpp"

namespace sonoflow {

/// Copies share their memory.
class Batch {
 public:
  Batch() = default;
  /// Uninitialised. `length` is the size of the spec's axis of any length, if it has one.
  Batch(const Spec& spec, Index length, Index clips);
  /// In memory that the caller has.
  Batch(const Tensor& shape, Buffer values) : shape_(shape), buffers_{std::move(values)} {}
  /// Clips that stay where they are, as cached ones do, until a node needs them in one piece.
  Batch(const Spec& spec, std::vector<Buffer> clips);

  /// Uninitialised, of the same shape.
  Batch similar() const;
  Batch contiguous() const;

  explicit operator bool() const { return !buffers_.empty(); }
  Index clips() const { return shape_.clips; }
  Index size() const { return Tensor(shape_).size(); }
  /// The memory of a batch that is in one piece.
  const Buffer& buffer() const { return buffers_.at(0); }

  /// Clips [first, first + count), which must be in one piece. An empty batch gives null data.
  Tensor view(Index first, Index count) const;
  Tensor all() const { return view(0, clips()); }

 private:
  sono_tensor shape_{};
  boost::container::small_vector<Buffer, 1> buffers_;  // one for all clips, or one for each
};

/// With no data.
Tensor shape_of(const Spec& spec, Index length, Index clips);

}  // namespace sonoflow
