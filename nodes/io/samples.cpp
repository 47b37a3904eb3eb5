#include "nodes/io/samples.hpp"

#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/io/samples.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

void decode_pcm(const std::uint8_t* bytes, int bytes_per_sample, Index count, float* out) {
  static constexpr hn::RebindToSigned<Floats> integers;
  if (bytes_per_sample == 2) {
    for_each_vector(count, [=](Index i, auto at) {
      const auto raw = hn::LoadU(hn::Rebind<std::int16_t, Floats>(), reinterpret_cast<const std::int16_t*>(bytes) + i);
      at.store(hn::ConvertTo(floats, hn::PromoteTo(integers, raw)) * splat(0x1p-15F), out + i);
    });
    return;
  }
  // Byte shuffles stay within 16-byte blocks, so each block first gets the 12 bytes of its four samples.
  constexpr hn::Repartition<std::uint8_t, Floats> octets;
  const auto lane = hn::Iota(integers, 0);
  const auto to_blocks = hn::IndicesFromVec(integers, lane - hn::ShiftRight<2>(lane));
  const auto to_tops = hn::Dup128VecFromValues(octets, 0, 0, 1, 2, 3, 3, 4, 5, 6, 6, 7, 8, 9, 9, 10, 11);
  for_each_vector(count, [&](Index i, auto at) {
    const auto blocks = hn::TableLookupLanes(hn::BitCast(integers, hn::LoadU(octets, bytes + 3 * i)), to_blocks);
    const auto tops = hn::BitCast(integers, hn::TableLookupBytes(hn::BitCast(octets, blocks), to_tops));
    at.store(hn::ConvertTo(floats, hn::ShiftRight<8>(tops)) * splat(0x1p-23F), out + i);
  });
}

void mix_channels(const float* interleaved, Index frames, Index channels, const float* gains, float* out) {
  const auto mix = [=](auto d, Index frame) {
    const float* x = interleaved + frame * channels;
    auto sum = hn::Zero(d);
    if (channels == 1) {
      sum = hn::LoadU(d, x) * hn::Set(d, gains[0]);
    } else if (channels == 2) {
      decltype(sum) left, right;
      hn::LoadInterleaved2(d, x, left, right);
      sum = hn::MulAdd(right, hn::Set(d, gains[1]), left * hn::Set(d, gains[0]));
    } else {
      const hn::RebindToSigned<decltype(d)> integers;
      const auto positions = hn::Iota(integers, 0) * hn::Set(integers, static_cast<std::int32_t>(channels));
      for (Index c = 0; c < channels; ++c) {
        if (gains[c] != 0) sum = hn::MulAdd(hn::GatherIndex(d, x + c, positions), hn::Set(d, gains[c]), sum);
      }
    }
    hn::StoreU(sum, d, out + frame);
  };
  Index frame = 0;
  for (; frame + lanes <= frames; frame += lanes) mix(floats, frame);
  for (; frame < frames; ++frame) mix(hn::CappedTag<float, 1>(), frame);
}

float peak(const float* values, Index count) {
  // As integers, magnitudes keep their order, and NaN comes above them all.
  static constexpr hn::RebindToSigned<Floats> integers;
  auto largest = hn::Zero(integers);
  for_each_vector(count, [&](Index i, auto at) {
    largest = hn::Max(largest, hn::BitCast(integers, hn::Abs(at.load(values + i))));
  });
  return hwy::BitCastScalar<float>(hn::ReduceMax(integers, largest));
}

void encode_pcm(const float* values, Index count, int bytes_per_sample, char* bytes) {
  static constexpr hn::RebindToSigned<Floats> whole_numbers;
  const float full_scale = bytes_per_sample == 2 ? 0x1p15F : 0x1p23F;
  for_each_vector(count, [=](Index first, auto at) {
    const Vector scaled =
        hn::Clamp(at.load(values + first) * splat(full_scale), splat(-full_scale), splat(full_scale - 1));
    std::array<std::int32_t, lanes> rounded{};
    hn::StoreU(hn::NearestInt(scaled), whole_numbers, rounded.data());
    for (Index i = 0; i < std::min(lanes, count - first); ++i) {
      if (bytes_per_sample == 2) {
        std::memcpy(bytes + 2 * (first + i), &rounded[i], 2);
      } else {
        std::memcpy(bytes + 3 * (first + i), &rounded[i], 3);
      }
    }
  });
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

void decode_pcm(const std::uint8_t* bytes, int bytes_per_sample, Index count, float* out) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(decode_pcm)(bytes, bytes_per_sample, count, out);
}

void mix_channels(const float* interleaved, Index frames, Index channels, const float* gains, float* out) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(mix_channels)(interleaved, frames, channels, gains, out);
}

float peak(const float* values, Index count) {
  HWY_EXPORT(peak);
  return HWY_DYNAMIC_DISPATCH(peak)(values, count);
}

void encode_pcm(const float* values, Index count, int bytes_per_sample, char* bytes) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(encode_pcm)(values, count, bytes_per_sample, bytes);
}

}  // namespace sonoflow::kernels
#endif
