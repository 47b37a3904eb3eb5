#include "nodes/neural/frame_tiles.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/neural/frame_tiles.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

/// Copies between a tensor and one of its tiles, a run of frames of one clip at a time.
template <bool Packing, class TensorData, class TileData>
HWY_INLINE void copy_frames(Index first, Index count, Index time, Index width, Index channels, Index bands,
                            TensorData* tensor, TileData* tile) {
  for (Index lane = 0; lane < count;) {
    const Index frame = first + lane, run = HWY_MIN(count - lane, time - frame % time);
    TensorData* row = tensor + frame / time * channels * bands * time + frame % time;
    for (Index channel = 0; channel < channels; ++channel) {
      TileData* packed = tile + channel * width + lane;
      for (Index band = 0; band < bands; ++band, row += time, packed += channels * width) {
        for_each_vector(run, [&](Index i, auto at) {
          if constexpr (Packing) {
            at.store(at.load(row + i), packed + i);
          } else {
            at.store(at.load(packed + i), row + i);
          }
        });
      }
    }
    lane += run;
  }
}

void pack(Index first, Index count, Index time, Index width, Index channels, Index bands, const float* tensor,
          float* tile) {
  copy_frames<true>(first, count, time, width, channels, bands, tensor, tile);
}

void unpack(Index first, Index count, Index time, Index width, Index channels, Index bands, const float* tile,
            float* tensor) {
  copy_frames<false>(first, count, time, width, channels, bands, tensor, tile);
}

/// Calls body(position in the pooled tile, first position in the tile, end, maximum, access) for each vector.
template <class Body>
HWY_INLINE void for_each_window(BandPooling pooling, const float* tile, const Body& body) {
  const Index row = pooling.row_size;
  for (Index pooled = 0, count = pooling.pooled_bands(); pooled < count; ++pooled) {
    const Index start = pooled * pooling.window - pooling.padding;
    const Index first = HWY_MAX(start, 0) * row, end = HWY_MIN(start + pooling.window, pooling.bands) * row;
    for_each_vector(row, [&](Index i, auto at) {
      Vector maximum = at.load(tile + first + i);
      for (Index place = first + row + i; place < end; place += row) maximum = hn::Max(maximum, at.load(tile + place));
      body(pooled * row + i, first + i, end, maximum, at);
    });
  }
}

HWY_FLATTEN void pool(BandPooling pooling, const float* tile, float* pooled) {
  for_each_window(pooling, tile,
                  [=](Index i, Index, Index, Vector maximum, auto at) { at.store(maximum, pooled + i); });
}

HWY_FLATTEN void unpool(BandPooling pooling, const float* tile, const float* pooled_gradient, float* out) {
  for_each_window(pooling, tile, [=](Index i, Index first, Index end, Vector maximum, auto at) {
    Vector unclaimed = at.load(pooled_gradient + i);
    for (Index place = first; place < end; place += pooling.row_size) {
      const auto wins = at.load(tile + place) == maximum;
      at.store(hn::IfThenElseZero(wins, unclaimed), out + place);
      unclaimed = hn::IfThenZeroElse(wins, unclaimed);
    }
  });
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

constexpr Index narrow_tile = 32, usual_tile = 64;  // frames

FrameTiles::FrameTiles(Index outer, Index time)
    : time_(time), frames_(outer * time), width_(frames_ <= narrow_tile ? narrow_tile : usual_tile) {}

void FrameTiles::pack(Index tile, const float* tensor, Index channels, Index bands, float* packed) const {
  const Index used = std::min(width_, frames_ - tile * width_);
  if (used < width_) std::fill_n(packed, bands * channels * width_, 0.0F);
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(pack)(tile * width_, used, time_, width_, channels, bands, tensor, packed);
}

void FrameTiles::unpack(Index tile, const float* packed, Index channels, Index bands, float* tensor) const {
  const Index used = std::min(width_, frames_ - tile * width_);
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(unpack)(tile * width_, used, time_, width_, channels, bands, packed, tensor);
}

void BandPooling::apply(const float* tile, float* pooled) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(pool)(*this, tile, pooled);
}

void BandPooling::gradient(const float* tile, const float* pooled_gradient, float* out) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(unpool)(*this, tile, pooled_gradient, out);
}

}  // namespace sonoflow::kernels
#endif
