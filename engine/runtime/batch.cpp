#include "engine/runtime/batch.hpp"

#include <algorithm>

#include "engine/plugins/node_instance.hpp"

namespace sonoflow {

Tensor shape_of(const Spec& spec, Index length, Index clips) {
  sono_tensor tensor{nullptr, clips, spec.rank(), {}};
  for (int i = 0; i < spec.rank(); ++i) tensor.shape[i] = spec.axes[i].size == any_length ? length : spec.axes[i].size;
  checked_size({tensor.shape, spec.axes.size()});
  return tensor;
}

Batch::Batch(const Spec& spec, Index length, Index clips)
    : shape_(shape_of(spec, length, clips)), buffers_{make_buffer(size())} {}

Batch::Batch(const Spec& spec, std::vector<Buffer> clips)
    : shape_(shape_of(spec, 0, std::ssize(clips))),
      buffers_(std::make_move_iterator(clips.begin()), std::make_move_iterator(clips.end())) {}

Batch Batch::similar() const {
  Batch batch;
  batch.shape_ = shape_;
  batch.buffers_ = {make_buffer(size())};
  return batch;
}

Batch Batch::contiguous() const {
  if (buffers_.size() <= 1) return *this;
  Batch batch = similar();
  parallel_for(clips(), [&](Index i) { std::copy_n(buffers_[i].get(), size() / clips(), batch.view(i, 1).data); });
  return batch;
}

Tensor Batch::view(Index first, Index count) const {
  Tensor tensor = shape_;
  tensor.clips = count;
  if (buffers_.size() == 1) tensor.data = buffers_[0].get() + first * tensor.clip_size();
  if (buffers_.size() > 1) tensor.data = buffers_[first].get();
  return tensor;
}

}  // namespace sonoflow
