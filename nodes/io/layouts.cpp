#include "nodes/io/layouts.hpp"

#include <bit>
#include <boost/crc.hpp>
#include <map>
#include <optional>

#include "nodes/io/file_starts.hpp"

namespace sonoflow::nodes {
namespace {

using namespace std::string_view_literals;

struct FlacFrame {
  Index number;  // of the frame, or of its first sample if frames vary in size
  Index samples;
  bool counts_samples;
};

/// RFC 9639, section 9.1. `bytes` starts with a sync code, which may be there by chance.
std::optional<FlacFrame> parse_flac_frame(std::string_view bytes) {
  const Index size_code = number_at(bytes, 2, 1) >> 4, rate_code = number_at(bytes, 2, 1) & 15;
  const auto lead = static_cast<std::uint8_t>(number_at(bytes, 4, 1));
  const int ones = std::countl_one(lead);
  if (size_code == 0 || ones == 1 || ones == 8) return std::nullopt;
  FlacFrame frame{.number = lead & (0x7f >> ones), .samples = 0, .counts_samples = (number_at(bytes, 1, 1) & 1) != 0};
  Index position = 5;
  for (; position < 4 + ones; ++position) frame.number = frame.number << 6 | (number_at(bytes, position, 1) & 0x3f);
  if (size_code == 1) {
    frame.samples = 192;
  } else if (size_code <= 5) {
    frame.samples = Index{144} << size_code;
  } else if (size_code <= 7) {
    frame.samples = number_at(bytes, position, size_code - 5, true) + 1;
    position += size_code - 5;
  } else {
    frame.samples = Index{1} << size_code;
  }
  if (rate_code >= 12) position += rate_code == 12 ? 1 : 2;
  if (position >= std::ssize(bytes)) return std::nullopt;
  if (boost::crc<8, 0x07, 0, 0, false, false>(bytes.data(), position) != number_at(bytes, position, 1))
    return std::nullopt;
  return frame;
}

Index first_flac_frame(const InputFile& file) {
  constexpr Index last_block_flag = 0x80;
  Index position = 4;
  while (position < file.size()) {
    const std::string header = file.bytes(position, 4);
    position += 4 + number_at(header, 1, 3, true);
    if ((number_at(header, 0, 1) & last_block_flag) != 0) break;
  }
  return position;
}

struct FlacFrames {
  Index samples = 0;
  Index last_start = 0;  // byte
};

/// The frames that follow one another from `position`; none if they start again.
std::optional<FlacFrames> count_flac_frames(const InputFile& file, Index position) {
  constexpr Index step = 65536, longest_header = 16;
  Index frames = 0, samples = 0, last_start = position;
  for (; position < file.size(); position += step) {
    const std::string bytes = file.bytes(position, step + longest_header);
    for (std::size_t i = bytes.find('\xff'); i < step; i = bytes.find('\xff', i + 1)) {
      const std::string_view header = std::string_view(bytes).substr(i);
      if ((number_at(header, 1, 1) & 0xfe) != 0xf8) continue;
      const std::optional<FlacFrame> frame = parse_flac_frame(header);
      if (!frame) continue;
      if (frame->number == (frame->counts_samples ? samples : frames)) {
        ++frames;
        samples += frame->samples;
        last_start = position + static_cast<Index>(i);
      } else if (frame->number == 0) {
        return std::nullopt;
      }
    }
  }
  return FlacFrames{samples, last_start};
}

/// A frame states no length, but ends with its checksum, which may also fit earlier or later by chance. A place that
/// something known follows is the likeliest end, and otherwise the latest is the safest.
Index end_of_flac_frame(const InputFile& file, Index start) {
  constexpr Index longest_frame_position = 15, longest_unstated = Index{1} << 20, longest_tag_name = 16;
  const Index stated = number_at(file.bytes(longest_frame_position, 3), 0, 3, true);
  const std::string bytes = file.bytes(start, stated > 0 ? stated : longest_unstated);
  boost::crc_optimal<16, 0x8005> checksum;
  Index position = start, end = file.size();
  for (const char byte : bytes) {
    checksum.process_byte(static_cast<unsigned char>(byte));
    ++position;
    if (checksum.checksum() != 0) continue;
    end = position;
    const std::string next = file.bytes(end, longest_tag_name);
    if (starts_with_tag(next) || has_mpeg_sync(next) || starts_file(file, end)) break;
  }
  return end;
}

Index next_flac_file(const InputFile& file, Index position) {
  for (position = file.find("fLaC", position); position < file.size(); position = file.find("fLaC", position + 1)) {
    if (file.bytes(position + 5, 3) == "\0\0\x22"sv) break;  // the size of the block that must come first
  }
  return position;
}

}  // namespace

Layout walk_ogg(const InputFile& file) {
  constexpr std::string_view signature = "OggS\0"sv;
  constexpr Index header_bytes = 27, most_segments = 255, first_page_flag = 2, last_page_flag = 4;
  Layout layout{.end = file.size(), .is_whole = false};
  std::map<Index, Index> next_page_of_stream;
  bool is_past_first_pages = false;
  for (Index position = 0, previous = 0; position < file.size();) {
    const std::string page = file.bytes(position, header_bytes + most_segments);
    if (!page.starts_with(signature)) {
      const Index next_page = file.find(signature, previous + 1);
      if (layout.is_whole && (next_page == file.size() || starts_file(file, next_page))) {
        layout.end = next_part(file, position, position);
        break;
      }
      position = next_page;
      previous = position;
      continue;
    }
    const Index flags = number_at(page, 5, 1), stream = number_at(page, 14, 4), number = number_at(page, 18, 4);
    const bool is_first = (flags & first_page_flag) != 0;
    if (is_first && is_past_first_pages) {
      layout.end = position;
      break;
    }
    is_past_first_pages = is_past_first_pages || !is_first;
    if (std::exchange(next_page_of_stream[stream], number + 1) != number) layout.breaks.push_back(position);
    const Index segments = number_at(page, header_bytes - 1, 1);
    previous = position;
    position += header_bytes + segments;
    for (Index i = 0; i < segments; ++i) position += number_at(page, header_bytes + i, 1);
    layout.last_granule = number_at(page, 6, 8);
    layout.is_whole = (flags & last_page_flag) != 0 && position <= file.size();
  }
  return layout;
}

Layout walk_flac(const InputFile& file) {
  constexpr Index length_position = 21, length_mask = (Index{1} << 36) - 1;
  const Index stated = number_at(file.bytes(length_position, 5), 0, 5, true) & length_mask;
  const Index first_frame = first_flac_frame(file);
  if (const std::optional<FlacFrames> frames = count_flac_frames(file, first_frame);
      frames && frames->samples == stated) {
    const Index end = end_of_flac_frame(file, frames->last_start);
    return {.end = next_part(file, end, end)};
  }
  const Index end = next_flac_file(file, first_frame);
  const std::optional<FlacFrames> own =
      end < file.size() ? count_flac_frames(file.first(end), first_frame) : std::nullopt;
  return {.end = end, .is_whole = own && own->samples == stated};
}

Layout walk_mp4(const InputFile& file) {
  constexpr Index header_bytes = 8, has_long_size = 1;
  for (Index position = 0; position < file.size();) {
    const std::string box = file.bytes(position, 2 * header_bytes);
    const bool is_bare_mpeg = has_mpeg_sync(box) && !has_at(box, 4, "mdat");
    if (position > 0 && (has_at(box, 4, "ftyp") || is_bare_mpeg || starts_file(file, position)))
      return {.end = position};
    Index size = number_at(box, 0, 4, true);
    if (size == has_long_size) size = number_at(box, header_bytes, 8, true);
    if (size < header_bytes || size > file.size()) break;
    position += size;
  }
  return {.end = file.size()};
}

Layout walk_aiff(const InputFile& file) {
  constexpr Index header_bytes = 8;
  const Index stated_end = header_bytes + number_at(file.bytes(4, 4), 0, 4, true);
  for (const Index end : {stated_end, stated_end + 1}) {  // the size may leave out a byte of padding
    if (file.bytes(end, 4) == "FORM" || starts_file(file, end)) return {.end = end};
  }
  return {.end = file.size()};
}

Layout walk_caf(const InputFile& file) {
  constexpr Index first_chunk = 8, header_bytes = 12, runs_to_end = INT64_MAX;  // -1, as `number_at` reads it
  for (Index position = first_chunk; position < file.size();) {
    if (starts_file(file, position)) return {.end = position};
    const std::string header = file.bytes(position, header_bytes);
    const Index size = number_at(header, 4, 8, true);
    if (size == runs_to_end) break;
    if (size > file.size() - position - header_bytes)
      return {.end = file.size(), .is_whole = !header.starts_with("data")};
    position += header_bytes + size;
  }
  return {.end = file.size()};
}

}  // namespace sonoflow::nodes
