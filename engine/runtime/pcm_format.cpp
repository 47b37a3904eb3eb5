#include "engine/runtime/pcm_format.hpp"

#include <bit>
#include <boost/regex.hpp>
#include <climits>

#include "engine/support/errors.hpp"

namespace sonoflow {

PcmFormat PcmFormat::parse(const std::string& text) {
  boost::smatch parts;
  if (!boost::regex_match(text, parts, boost::regex(R"((u8|s16le|s24le|s32le|f32le):([1-9]\d{0,5}):([1-9]\d{0,2}))"))) {
    throw UsageError(fmt::format(
        "--pcm is \"{}\", but must be TYPE:RATE:CHANNELS, such as s16le:44100:2; the types are u8, s16le, s24le, s32le "
        "and f32le",
        text));
  }
  return {std::stoi(parts[2]), std::stoi(parts[3]), std::stoi(parts[1].str().substr(1)) / 8, text[0] == 'f'};
}

std::vector<float> PcmFormat::decode(std::string_view bytes) const {
  constexpr float integer_scale = 0x1p-31F;
  constexpr Index widest = sizeof(std::uint32_t);
  const std::uint32_t offset = sample_bytes == 1 ? 1U << 31U : 0;  // single bytes are unsigned
  std::vector<float> samples(std::ssize(bytes) / frame_bytes() * channels);
  for (Index i = 0; i < std::ssize(samples); ++i) {
    std::uint32_t bits = 0;
    for (Index byte = 0; byte < sample_bytes; ++byte) {
      const std::uint32_t value = static_cast<std::uint8_t>(bytes[i * sample_bytes + byte]);
      bits |= value << (CHAR_BIT * (widest - sample_bytes + byte));
    }
    const auto integer = static_cast<std::int32_t>(bits - offset);
    samples[i] = is_float ? std::bit_cast<float>(bits) : static_cast<float>(integer) * integer_scale;
  }
  return samples;
}

}  // namespace sonoflow
