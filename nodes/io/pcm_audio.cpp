#include "nodes/io/pcm_audio.hpp"

#include <array>
#include <cstring>

#include "nodes/io/samples.hpp"

namespace sonoflow::nodes {
namespace {

using Kind = PcmEncoding::Kind;

/// On the scale of 16 bits. The two laws are those of ITU-T G.711.
int value_of_byte(Kind kind, int byte) {
  if (kind == Kind::unsigned_integer) return (byte - 128) * 256;
  if (kind == Kind::signed_integer) return (byte < 128 ? byte : byte - 256) * 256;
  const int code = byte ^ (kind == Kind::a_law ? 0x55 : 0x7f);
  const int sign = code >= 128 ? 1 : -1, segment = (code >> 4) & 7, step = code & 15;
  if (kind == Kind::mu_law) return sign * (((step * 8 + 132) << segment) - 132);
  return sign * (segment == 0 ? step * 16 + 8 : (step * 16 + 264) << (segment - 1));
}

void decode_bytes(Kind kind, const std::uint8_t* bytes, Index count, float* out) {
  std::array<float, 256> values{};
  for (int byte = 0; byte < 256; ++byte) values[byte] = static_cast<float>(value_of_byte(kind, byte)) * 0x1p-15F;
  for (Index i = 0; i < count; ++i) out[i] = values[bytes[i]];
}

/// Converts the last `sizeof(T)` bytes of each little-endian sample.
template <class T>
void decode_as(const std::uint8_t* bytes, Index width, Index count, float scale, float* out) {
  for (Index i = 0; i < count; ++i) {
    T value = 0;
    std::memcpy(&value, bytes + (i + 1) * width - sizeof(T), sizeof(T));
    out[i] = static_cast<float>(value) * scale;
  }
}

void decode(const PcmEncoding& encoding, std::uint8_t* bytes, Index count, float* out) {
  const Index width = encoding.bytes;
  if (width == 1) return decode_bytes(encoding.kind, bytes, count, out);
  if (encoding.big_endian) {
    for (Index i = 0; i < count; ++i) std::reverse(bytes + i * width, bytes + (i + 1) * width);
  }
  if (encoding.kind == Kind::floating && width == 4) {
    std::memcpy(out, bytes, count * width);
  } else if (encoding.kind == Kind::floating) {
    decode_as<double>(bytes, width, count, 1, out);
  } else if (width <= 3) {
    kernels::decode_pcm(bytes, static_cast<int>(width), count, out);
  } else {
    decode_as<std::int32_t>(bytes, width, count, 0x1p-31F, out);  // a float holds no more
  }
}

}  // namespace

PcmAudio::PcmAudio(const InputFile& file, const SampleBytes& place, const PcmEncoding& encoding, Index rate,
                   Index channels)
    : range_(file.from(place.start).first(place.count).range()), encoding_(encoding) {
  check_format(rate, channels);
  this->rate = rate;
  this->channels = channels;
  const Index frame_bytes = channels * encoding.bytes;
  frames = place.count / frame_bytes;
  stores_floats = encoding.kind == Kind::floating;
  if (place.promised > place.count) remark_cut_off(place.promised / frame_bytes);
  if (place.is_stale) remarks.push_back({stale_header_remark});
}

void PcmAudio::read(const Reading& reading, Index start, Index count, const Consumer& consume) const {
  constexpr Index overread_bytes = 64;  // by decode_pcm
  const InputFile file = reading.file.view(range_);
  const Index frame_bytes = channels * encoding_.bytes;
  const auto bytes = reading.host.scratch<std::uint8_t>(block_frames() * frame_bytes + overread_bytes);
  const auto block = reading.host.scratch(block_frames() * channels);
  for (Index done = 0; done < count; done += block_frames()) {
    const Index size = std::min(count - done, block_frames());
    file.read((start + done) * frame_bytes, bytes.get(), size * frame_bytes);
    decode(encoding_, bytes.get(), size * channels, block.get());
    consume(block.get(), size);
  }
}

}  // namespace sonoflow::nodes
