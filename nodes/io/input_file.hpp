// A file's bytes, or a range of them, for any number of threads.
#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <memory>
#include <sonoflow/spec.hpp>
#include <string_view>

#include "common/descriptor.hpp"
#include "common/file_status.hpp"

namespace sonoflow::nodes {

/// The bytes themselves are at fault, so another decoder may be tried. Any other exception is a
/// failure of the machine, which may pass, and says nothing about the file.
struct Unreadable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw Unreadable(message(parts...));
}

/// Bytes [begin, end) of a whole file.
struct ByteRange {
  Index begin = 0, end = 0;
};

class InputFile {
 public:
  explicit InputFile(const std::string& path)
      : open_(std::make_shared<Open>(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)), path)) {
    struct stat status{};
    if (fstat(open_->descriptor.number(), &status) != 0) fail(std::generic_category().message(errno));
    open_->status = to_file_status(status);
    range_.end = status.st_size;
  }

  const std::string& path() const { return open_->path; }
  const FileStatus& status() const { return open_->status; }
  ByteRange range() const { return range_; }
  Index size() const { return range_.end - range_.begin; }

  /// Another view of the same file. Positions in a view count from its own first byte.
  InputFile view(ByteRange range) const {
    InputFile other = *this;
    other.range_ = range;
    return other;
  }
  InputFile first(Index count) const { return view({range_.begin, range_.begin + std::min(count, size())}); }
  InputFile from(Index position) const { return view({range_.begin + std::min(position, size()), range_.end}); }

  /// Gives fewer than `count` only at the end of the view.
  Index read(Index position, void* out, Index count) const {
    if (position < 0 || position >= size()) return 0;
    count = std::min(count, size() - position);
    for (Index done = 0; done < count;) {
      const Index got = pread(open_->descriptor.number(), static_cast<char*>(out) + done, count - done,
                              range_.begin + position + done);
      if (got == 0) fail("changed while it was being read");
      if (got < 0 && errno != EINTR) fail(std::generic_category().message(errno));
      done += std::max<Index>(got, 0);
    }
    return count;
  }

  std::string bytes(Index position, Index count) const {
    std::string text(count, '\0');
    text.resize(read(position, text.data(), count));
    return text;
  }

  /// Where `text` next occurs, or `size()`.
  Index find(std::string_view text, Index position) const {
    constexpr Index step = 65536;
    for (; position < size(); position += step) {
      const std::size_t found = bytes(position, step + std::ssize(text)).find(text);
      if (found != std::string::npos) return position + static_cast<Index>(found);
    }
    return size();
  }

 private:
  struct Open {
    Open(Descriptor descriptor, std::string path) : descriptor(std::move(descriptor)), path(std::move(path)) {}

    Descriptor descriptor;
    std::string path;
    FileStatus status;
  };

  std::shared_ptr<Open> open_;
  ByteRange range_;
};

/// An unsigned number of up to 8 bytes, without its 64th bit; 0 if `bytes` ends first.
inline Index number_at(std::string_view bytes, Index position, Index size, bool big_endian = false) {
  if (position + size > std::ssize(bytes)) return 0;
  std::uint64_t value = 0;
  for (Index i = 0; i < size; ++i)
    value = value << 8U | static_cast<std::uint8_t>(bytes[position + (big_endian ? i : size - 1 - i)]);
  return static_cast<Index>(value & INT64_MAX);
}

inline bool has_at(std::string_view bytes, std::size_t position, std::string_view text) {
  return position <= bytes.size() && bytes.substr(position).starts_with(text);
}

inline bool is_printable(std::string_view name) {
  return std::ranges::all_of(name, [](char each) { return each >= ' ' && each <= '~'; });
}

/// Whether `bytes` starts as a frame of MP3 or bare AAC does.
inline bool has_mpeg_sync(std::string_view bytes) {
  constexpr Index sync = 0xffe0;
  return (number_at(bytes, 0, 2, true) & sync) == sync;
}

/// The size of the ID3v2 tag that `bytes` starts with, or 0.
inline Index id3_size(std::string_view bytes) {
  constexpr Index header_size = 10, footer_flag = 0x10;
  if (!bytes.starts_with("ID3") || std::ssize(bytes) < header_size || number_at(bytes, 3, 1) > 4) return 0;
  Index size = 0;
  for (Index i = 6; i < header_size; ++i) size = size << 7 | (number_at(bytes, i, 1) & 0x7f);
  const bool has_footer = (number_at(bytes, 5, 1) & footer_flag) != 0;
  return header_size + size + (has_footer ? header_size : 0);
}

/// Whether `bytes` starts with one of the tags that programs append to audio files of any format.
inline bool starts_with_tag(std::string_view bytes) {
  return id3_size(bytes) > 0 || bytes.starts_with("TAG") || bytes.starts_with("APETAGEX") ||
         bytes.starts_with("LYRICSBEGIN");
}

}  // namespace sonoflow::nodes
