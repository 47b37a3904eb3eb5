#include "nodes/io/file_starts.hpp"

#include <array>

namespace sonoflow::nodes {
namespace {

using namespace std::string_view_literals;

/// A file has `first` at its start, and `second` at a fixed place after it.
struct Signature {
  std::string_view first;
  std::size_t second_position = 0;
  std::string_view second{};
};

constexpr std::array signatures{Signature{"RIFF", 8, "WAVE"},
                                Signature{"RIFX", 8, "WAVE"},
                                Signature{"RF64", 8, "WAVE"},
                                Signature{"RIFF", 8, "AVI "},
                                Signature{"FORM", 8, "AIF"},
                                Signature{"riff\x2e\x91\xcf\x11"},  // Wave64
                                Signature{"caff\0\1\0\0"sv},
                                Signature{".snd\0\0"sv},
                                Signature{"fLaC", 5, "\0\0\x22"sv},
                                Signature{"OggS\0\2"sv},
                                Signature{"\0\0\0"sv, 4, "ftyp"},
                                Signature{"\x30\x26\xb2\x75\x8e\x66\xcf\x11"},  // ASF, which holds WMA
                                Signature{"\x1a\x45\xdf\xa3", 5, "\x42\x86"},   // Matroska
                                Signature{"\x1a\x45\xdf\xa3", 12, "\x42\x86"},  // the same, with a size of 8 bytes
                                Signature{"TTA1\1\0"sv}};
constexpr Index signature_bytes = 16;

bool has_signature(std::string_view bytes) {
  return std::ranges::any_of(signatures, [&](const Signature& each) {
    return bytes.starts_with(each.first) && has_at(bytes, each.second_position, each.second);
  });
}

Index find_file(const InputFile& file, Index position) {
  constexpr Index step = 65536;
  for (; position < file.size(); position += step) {
    const std::string bytes = file.bytes(position, step + signature_bytes);
    for (Index i = 0; i < std::min(step, std::ssize(bytes)); ++i) {
      const std::string_view rest = std::string_view(bytes).substr(i);
      if (has_signature(rest) || (id3_size(rest) > 0 && starts_file(file, position + i))) return position + i;
    }
  }
  return file.size();
}

/// Tags, a named chunk, the index of an ASF file, zeros, or too few bytes to be worth a word.
bool is_trailer(const InputFile& rest) {
  constexpr Index most_stray_bytes = 1024, bytes_to_judge = 65536, name_bytes = 4;
  if (rest.size() <= most_stray_bytes) return true;
  const std::string head = rest.bytes(0, bytes_to_judge);
  const bool is_index = head.starts_with("\x90\x08\x00\x33"sv) || head.starts_with("\xd3\x29\xe2\xd6");
  const bool is_chunk = is_printable(head.substr(0, name_bytes)) && !head.starts_with("wvpk");  // WavPack's sound
  return starts_with_tag(head) || is_chunk || is_index || head.find_first_not_of('\0') == std::string::npos;
}

}  // namespace

bool starts_file(const InputFile& file, Index position) {
  const Index tag_bytes = id3_size(file.bytes(position, signature_bytes));
  const std::string head = file.bytes(position + tag_bytes, signature_bytes);
  return has_signature(head) || (tag_bytes > 0 && has_mpeg_sync(head));
}

Index next_part(const InputFile& file, Index end_of_sound, Index end) {
  const Index next = find_file(file, end_of_sound);
  return is_trailer(file.first(next).from(end)) ? next : end;
}

}  // namespace sonoflow::nodes
