#include "nodes/io/wave_header.hpp"

namespace sonoflow::kernels {
namespace {

constexpr Index largest_chunk = 0xffff'ffff;

std::string little_endian(Index value, int bytes) {
  std::string text;
  for (int i = 0; i < bytes; ++i) text += static_cast<char>(static_cast<std::uint64_t>(value) >> (8U * i));
  return text;
}

std::string chunk_of(const char* name, const std::string& content) {
  return name + little_endian(std::ssize(content), 4) + content;
}

/// More than two channels need the extensible form.
std::string format_chunk(const WaveFormat& format) {
  constexpr Index integer_tag = 1, float_tag = 3, extensible_tag = 0xfffe, extension_bytes = 22;
  constexpr std::string_view rest_of_guid("\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71", 14);
  const Index tag = format.sample_bytes == 4 ? float_tag : integer_tag;
  const Index bits = Index{8} * format.sample_bytes;
  const bool is_extensible = format.channels > 2;

  std::string content = little_endian(is_extensible ? extensible_tag : tag, 2) + little_endian(format.channels, 2);
  content += little_endian(format.rate, 4) + little_endian(format.rate * format.frame_bytes(), 4);
  content += little_endian(format.frame_bytes(), 2) + little_endian(bits, 2);
  if (is_extensible) {
    const std::string no_speaker_positions = little_endian(0, 4);
    content += little_endian(extension_bytes, 2) + little_endian(bits, 2) + no_speaker_positions;
    content += little_endian(tag, 2).append(rest_of_guid);
  } else if (tag == float_tag) {
    content += little_endian(0, 2);  // the size of its extension
  }
  return chunk_of("fmt ", content);
}

}  // namespace

bool needs_rf64(const WaveFormat& format, Index frames) {
  constexpr Index most_header_bytes = 128;
  return frames * format.frame_bytes() > largest_chunk - most_header_bytes;
}

std::string wave_header(const WaveFormat& format, Index frames, bool has_room) {
  constexpr Index chunk_start = 8, large_sizes_bytes = 28;
  const std::string described = format_chunk(format), kind = "WAVE";
  const Index data_bytes = frames * format.frame_bytes();
  const Index room = has_room ? chunk_start + large_sizes_bytes : 0;
  const Index riff_bytes = std::ssize(kind) + room + std::ssize(described) + chunk_start + data_bytes + data_bytes % 2;
  if (!needs_rf64(format, frames)) {
    const std::string filler = has_room ? chunk_of("JUNK", std::string(large_sizes_bytes, '\0')) : "";
    return "RIFF" + little_endian(riff_bytes, 4) + kind + filler + described + "data" + little_endian(data_bytes, 4);
  }
  const std::string unknown = little_endian(largest_chunk, 4);
  std::string sizes = little_endian(riff_bytes, 8) + little_endian(data_bytes, 8) + little_endian(frames, 8);
  sizes.resize(large_sizes_bytes);
  return "RF64" + unknown + kind + chunk_of("ds64", sizes) + described + "data" + unknown;
}

}  // namespace sonoflow::kernels
