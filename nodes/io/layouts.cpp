#include "nodes/io/layouts.hpp"

#include <bit>
#include <boost/crc.hpp>
#include <map>
#include <optional>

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

/// The samples in the frames that follow one another from `position`; none if they start again.
std::optional<Index> count_flac_samples(const InputFile& file, Index position) {
  constexpr Index step = 65536, longest_header = 16;
  Index frames = 0, samples = 0;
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
      } else if (frame->number == 0) {
        return std::nullopt;
      }
    }
  }
  return samples;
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
      position = file.find(signature, previous + 1);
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
  if (count_flac_samples(file, first_frame) == stated) return {.end = file.size()};
  const Index end = next_flac_file(file, first_frame);
  return {.end = end, .is_whole = end < file.size() && count_flac_samples(file.first(end), first_frame) == stated};
}

Layout walk_mp4(const InputFile& file) {
  constexpr Index header_bytes = 8, has_long_size = 1;
  for (Index position = 0; position < file.size();) {
    const std::string box = file.bytes(position, 2 * header_bytes);
    if (position > 0 && has_at(box, 4, "ftyp")) return {.end = position};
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
    if (file.bytes(end, 4) == "FORM") return {.end = end};
  }
  return {.end = file.size()};
}

}  // namespace sonoflow::nodes
