#include "engine/runtime/pcm_input.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/support/errors.hpp"

namespace sonoflow {
namespace {

using namespace std::string_view_literals;

constexpr Index read_bytes = 65536, chunk_header_bytes = 8, signature_bytes = 12;

struct Signature {
  std::size_t position;
  std::string_view bytes, format;
};

constexpr std::array<Signature, 16> other_formats{{{0, "fLaC", "FLAC"},
                                                   {0, "OggS", "Ogg"},
                                                   {0, "ID3\2\0"sv, "MP3"},
                                                   {0, "ID3\3\0"sv, "MP3"},
                                                   {0, "ID3\4\0"sv, "MP3"},
                                                   {0, "FORM", "AIFF"},
                                                   {0, ".snd", "AU"},
                                                   {0, "caff", "CAF"},
                                                   {0, "RIFX", "big-endian WAV"},
                                                   {0, "riff", "Wave64"},
                                                   {0, "\x1a\x45\xdf\xa3", "Matroska or WebM"},
                                                   {0, "\x30\x26\xb2\x75\x8e\x66", "WMA"},
                                                   {0, "NIST_1A", "SPHERE"},
                                                   {0, "nut/mult", "NUT"},
                                                   {4, "ftyp", "MP4"},
                                                   {8, "AVI ", "AVI"}}};

/// Little-endian; 0 if `bytes` ends first.
Index number_at(std::string_view bytes, std::size_t position, std::size_t size) {
  std::uint32_t value = 0;
  if (position + size <= bytes.size()) std::memcpy(&value, &bytes[position], size);
  return value;
}

bool is_wave(std::string_view head) {
  return (head.starts_with("RIFF") || head.starts_with("RF64")) && head.size() >= signature_bytes &&
         head.substr(8, 4) == "WAVE";
}

std::string option_text(const PcmFormat& format) {
  const std::string type =
      format.sample_bytes == 1 ? "u8" : fmt::format("{}{}le", format.is_float ? 'f' : 's', 8 * format.sample_bytes);
  return fmt::format("{}:{}:{}", type, format.rate, format.channels);
}

}  // namespace

PcmInput::PcmInput(int descriptor, const PcmFormat& format) : descriptor_(descriptor), format_(format) {
  const std::string_view head = peek(signature_bytes);
  for (const Signature& other : other_formats) {
    if (head.size() > other.position && head.substr(other.position).starts_with(other.bytes)) {
      throw UsageError(
          fmt::format("standard input holds {}, but --pcm takes raw samples or WAV; decode it first, or name the file",
                      other.format));
    }
  }
  if (is_wave(head)) pass_wave_header();
}

std::string_view PcmInput::peek(Index count) {
  while (std::ssize(ahead_) < count) {
    std::string block(count - std::ssize(ahead_), '\0');
    const ssize_t got = ::read(descriptor_, block.data(), block.size());
    if (got < 0) throw Error(fmt::format("cannot read standard input: {}", std::generic_category().message(errno)));
    if (got == 0) break;
    ahead_.append(block, 0, got);
  }
  return std::string_view(ahead_).substr(0, count);
}

void PcmInput::skip(Index count) {
  while (count > 0) {
    const Index size = std::ssize(peek(std::min(count, read_bytes)));
    if (size == 0) return;
    ahead_.erase(0, size);
    count -= size;
  }
}

void PcmInput::pass_wave_header() {
  constexpr Index most_format_bytes = 40;
  skip(signature_bytes);
  while (true) {
    const std::string header(peek(chunk_header_bytes));
    if (std::ssize(header) < chunk_header_bytes) throw Error("standard input ends inside its WAV header");
    skip(chunk_header_bytes);
    const Index size = number_at(header, 4, 4);
    if (header.starts_with("data")) {
      stated_bytes_ = size;
      is_padded_ = size % 2 != 0;
      return;
    }
    if (header.starts_with("fmt ")) check_wave_format(peek(std::min(size, most_format_bytes)));
    skip(size + size % 2);
  }
}

void PcmInput::check_wave_format(std::string_view fields) const {
  constexpr Index integer_tag = 1, float_tag = 3, extensible_tag = 0xfffe;
  const Index tag = number_at(fields, number_at(fields, 0, 2) == extensible_tag ? 24 : 0, 2);
  const Index channels = number_at(fields, 2, 2);
  const PcmFormat stated{.rate = number_at(fields, 4, 4),
                         .channels = channels,
                         .sample_bytes = number_at(fields, 12, 2) / std::max<Index>(channels, 1),
                         .is_float = tag == float_tag};
  if ((tag != integer_tag && tag != float_tag) || stated.sample_bytes < 1 || stated.sample_bytes > 4)
    throw UsageError("standard input is WAV of a type that --pcm does not take; decode it first, or name the file");
  if (option_text(stated) != option_text(format_)) {
    throw UsageError(fmt::format("standard input starts with a WAV header that says {}, but --pcm is {}",
                                 option_text(stated), option_text(format_)));
  }
}

/// At the stated end come tags, or another file. Anything else is more samples, as the size was only a guess.
void PcmInput::pass_trailing_chunks() {
  constexpr std::array names{"LIST"sv, "id3 "sv, "ID3 "sv, "guan"sv, "wamd"sv, "bext"sv, "iXML"sv, "cue "sv, "JUNK"sv};
  stated_bytes_.reset();
  for (Index padding = is_padded_ ? 1 : 0;; padding = 0) {
    const std::string_view next = peek(padding + signature_bytes);
    if (std::ssize(next) <= padding) return skip(padding);
    const std::string_view header = next.substr(padding);
    if (is_wave(header)) {
      skip(padding);
      return pass_wave_header();
    }
    if (std::ranges::count(names, header.substr(0, 4)) == 0) return;
    const Index size = number_at(header, 4, 4);
    skip(padding + chunk_header_bytes + size + size % 2);
  }
}

std::string PcmInput::read(Index most) {
  while (stated_bytes_ == 0) pass_trailing_chunks();
  std::string bytes(peek(std::min({most, read_bytes, stated_bytes_.value_or(most)})));
  ahead_.erase(0, bytes.size());
  if (stated_bytes_) *stated_bytes_ -= std::ssize(bytes);
  return bytes;
}

}  // namespace sonoflow
