#include "nodes/io/wave_file.hpp"

namespace sonoflow::nodes {
namespace {

constexpr int max_chunks = 1000;  // before the audio
constexpr Index chunk_header_bytes = 8;
constexpr Index integer_tag = 1, float_tag = 3, a_law_tag = 6, mu_law_tag = 7, extensible_tag = 0xfffe;

std::optional<PcmEncoding> encoding_of(Index tag, Index bytes, bool big_endian) {
  using Kind = PcmEncoding::Kind;
  const auto as = [&](Kind kind) { return PcmEncoding{.kind = kind, .bytes = bytes, .big_endian = big_endian}; };
  if (tag == integer_tag && bytes == 1) return as(Kind::unsigned_integer);
  if (tag == integer_tag && bytes >= 2 && bytes <= 8) return as(Kind::signed_integer);
  if (tag == float_tag && (bytes == 4 || bytes == 8)) return as(Kind::floating);
  if (tag == a_law_tag && bytes == 1) return as(Kind::a_law);
  if (tag == mu_law_tag && bytes == 1) return as(Kind::mu_law);
  return std::nullopt;
}

void read_format(std::string_view chunk, bool big_endian, WaveHeader& header) {
  const auto field = [&](Index at, Index size) { return number_at(chunk, chunk_header_bytes + at, size, big_endian); };
  header.format_tag = field(0, 2) == extensible_tag ? field(24, 2) : field(0, 2);
  header.channels = field(2, 2);
  header.rate = field(4, 4);
  check_format(header.rate, header.channels);
  const Index bytes_per_second = field(8, 4), frame_bytes = field(12, 2), bits = field(14, 2);
  const Index needed = header.channels * ceil_div(bits, 8);
  // Some writers leave the size of a frame 0, but the bytes per second right.
  const bool is_packed = frame_bytes == needed || (frame_bytes == 0 && bytes_per_second == needed * header.rate);
  if (is_packed) {
    header.encoding = encoding_of(header.format_tag, ceil_div(bits, 8), big_endian);
  } else if (header.format_tag == integer_tag && frame_bytes < needed) {
    refuse("is malformed: its header has frames of ", frame_bytes, " bytes, too few for ", header.channels,
           " channel(s) of ", bits, " bits");
  }
}

}  // namespace

std::optional<WaveHeader> read_wave_header(const InputFile& file) {
  constexpr Index head_bytes = 256, wanted_bytes = 48;  // of a chunk: its name, its size and the fields that we need
  const std::string head = file.bytes(0, head_bytes);
  const bool big_endian = head.starts_with("RIFX");
  const bool is_riff = big_endian || head.starts_with("RIFF") || head.starts_with("RF64") || head.starts_with("BW64");
  if (!is_riff || !has_at(head, 8, "WAVE")) return std::nullopt;

  WaveHeader header;
  std::optional<Index> long_size;
  Index start = 12;
  for (int count = 0; count < max_chunks; ++count) {
    const std::string chunk =
        start + wanted_bytes <= std::ssize(head) ? head.substr(start, wanted_bytes) : file.bytes(start, wanted_bytes);
    if (std::ssize(chunk) < chunk_header_bytes) {
      if (number_at(head, 4, 4, big_endian) + chunk_header_bytes > file.size())
        refuse("cannot be read as audio: it is cut off in its header, before any sample");
      return std::nullopt;  // perhaps a chunk lacks its padding, which the libraries forgive
    }
    const Index size = number_at(chunk, 4, 4, big_endian);
    if (chunk.starts_with("ds64")) long_size = number_at(chunk, 16, 8);
    if (chunk.starts_with("fmt ") && chunk.size() >= 24) read_format(chunk, big_endian, header);
    if (chunk.starts_with("data")) {
      header.data_start = start + chunk_header_bytes;
      header.stated_bytes = long_size.value_or(size);
      header.big_endian = big_endian;
      return header;
    }
    start += chunk_header_bytes + size + size % 2;
  }
  refuse("has more than ", max_chunks, " chunks before its audio");
}

}  // namespace sonoflow::nodes
