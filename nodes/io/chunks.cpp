#include "nodes/io/chunks.hpp"

#include <array>
#include <optional>

#include "nodes/io/file_starts.hpp"

namespace sonoflow::nodes {
namespace {

constexpr std::array<std::string_view, 30> metadata_names{
    "LIST", "list", "id3 ", "ID3 ", "guan", "wamd", "bext", "iXML", "axml", "cue ",
    "smpl", "inst", "acid", "_PMX", "PEAK", "levl", "JUNK", "junk", "PAD ", "cart",
    "DISP", "MARK", "INST", "COMT", "NAME", "AUTH", "ANNO", "APPL", "info", "free"};
constexpr Index most_trailing_chunks = 1000;

bool is_size_marker(Index size) {
  const bool near_2_gb = size >= 0x7f00'0000 && size <= 0x8000'0100;  // SoX, arecord, GStreamer
  const bool near_4_gb = size >= 0xffff'0000 && size <= 0xffff'ffff;  // ffmpeg
  return near_2_gb || near_4_gb || size >= Index{1} << 62;
}

/// If only chunks and tags lie between `position` and the end of the file, or another file, gives that place.
std::optional<Index> skip_metadata(const InputFile& file, Index position, const ChunkStyle& style) {
  const Index header_bytes = style.name_bytes + style.size_bytes;
  for (Index count = 0; count < most_trailing_chunks; ++count) {
    if (position >= file.size()) return file.size();
    const std::string header = file.bytes(position, 32);
    const std::string_view name = std::string_view(header).substr(0, 4);
    if (starts_file(file, position)) return position;
    if (const Index size = id3_size(header); size > 0 && position + size <= file.size()) {
      position += size;
      continue;
    }
    constexpr Index id3v1_bytes = 128;
    if (header.starts_with("APETAGEX") || (header.starts_with("TAG") && file.size() - position == id3v1_bytes))
      return file.size();
    const Index size = number_at(header, style.name_bytes, style.size_bytes, style.big_endian);
    const Index body = style.size_counts_header ? size - header_bytes : size;
    if (!is_printable(name) || body < 0 || body > file.size() - position - header_bytes) return std::nullopt;
    position += header_bytes + ceil_div(body, style.alignment) * style.alignment;
  }
  return std::nullopt;
}

/// If the samples do end at `position`, gives where the next file starts, or the size of this one.
std::optional<Index> ends_at(const InputFile& file, Index position, const ChunkStyle& style) {
  const Index padded = ceil_div(position, style.alignment) * style.alignment;
  for (const Index place : {position, padded}) {  // some writers leave the padding out
    if (const std::optional<Index> next = skip_metadata(file, place, style)) return next;
    const bool is_broken_metadata = std::ranges::count(metadata_names, file.bytes(place, 4)) > 0;
    if (is_broken_metadata) return file.size();
  }
  return std::nullopt;
}

/// A few stray bytes, or the zeros with which a recorder fills its last sectors.
bool is_filler(const InputFile& rest) {
  constexpr Index most_stray_bytes = 128, most_zeros = 4096;
  if (rest.size() > most_zeros) return false;
  return rest.size() <= most_stray_bytes || rest.bytes(0, most_zeros).find_first_not_of('\0') == std::string::npos;
}

/// Where the chunks and tags at the end of the file start.
Index start_of_trailing_metadata(const InputFile& file, Index samples_start, const ChunkStyle& style) {
  constexpr Index searched_bytes = Index{1} << 20;
  const Index first = std::max(samples_start, file.size() - searched_bytes);
  const std::string tail = file.bytes(first, file.size() - first);
  std::vector<bool> starts_a_name(1 << 16);  // by its first two bytes, so that most places are passed at once
  for (const std::string_view name : metadata_names) starts_a_name[number_at(name, 0, 2)] = true;
  for (const std::string_view name : {"TAG", "APETAGEX"}) starts_a_name[number_at(name, 0, 2)] = true;
  for (Index i = 0; i < std::ssize(tail); ++i) {
    if (!starts_a_name[number_at(tail, i, 2)]) continue;
    const std::string_view rest = std::string_view(tail).substr(i);
    const bool is_named = starts_with_tag(rest) || std::ranges::count(metadata_names, rest.substr(0, 4)) > 0;
    if (is_named && skip_metadata(file, first + i, style) == file.size()) return first + i;
  }
  return file.size();
}

}  // namespace

SampleBytes find_samples(const InputFile& file, Index start, Index stated_count, const ChunkStyle& style) {
  constexpr Index wrap = Index{1} << 32;
  const Index available = file.size() - start;
  if (available < 0) refuse("cannot be read as audio: it is cut off in its header, before any sample");
  for (Index count = stated_count; count <= available; count += wrap) {
    if (const std::optional<Index> next = ends_at(file, start + count, style))
      return {.start = start, .count = count, .next_file = *next};
  }
  const bool is_stated = stated_count > 0 && !is_size_marker(stated_count);
  if (is_stated && stated_count <= available && is_filler(file.from(start + stated_count)))
    return {.start = start, .count = stated_count, .next_file = file.size()};
  const Index count = start_of_trailing_metadata(file, start, style) - start;
  return {.start = start,
          .count = count,
          .promised = is_stated ? stated_count : 0,
          .is_stale = is_stated && stated_count < count,
          .next_file = file.size()};
}

}  // namespace sonoflow::nodes
