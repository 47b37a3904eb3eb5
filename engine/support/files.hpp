#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/file_status.hpp"

namespace sonoflow {

namespace fs = std::filesystem;

/// The folder that holds bin/, lib/ and share/.
fs::path installation_folder();

/// A whole file, refused if it has more than `max_bytes`.
std::string read_file(const fs::path& path, std::uintmax_t max_bytes);

/// A file's bytes, mapped into memory while any copy of this lasts.
struct MappedFile {
  explicit MappedFile(const fs::path& path);

  std::shared_ptr<void> mapping;
  std::string_view bytes;
};

/// Like read_file, but without a byte order mark, refused unless it is UTF-8.
std::string read_text(const fs::path& path, std::uintmax_t max_bytes);

/// Follows links. Gives nothing, with the cause in errno, if there is no such file.
std::optional<FileStatus> file_status(const fs::path& path);

/// A file's real path and its FileStamp as text, for a key.
std::string file_version(const fs::path& path);

/// For a/b and ".c": a/.b.c
fs::path hidden_beside(const fs::path& path, const std::string& suffix);

bool is_utf8(std::string_view text);

/// A file that appears whole on `commit`, or not at all. Missing folders are made.
/// A device or pipe, and standard output (an empty path), are written directly.
class OutputFile {
 public:
  /// Of the hidden file that is written first, and that a killed process leaves behind.
  static constexpr const char* partial_extension = ".partial";

  /// An `owner` names a lock that this process holds. The hidden file's name is then always the same,
  /// so the next attempt takes over what a kill left.
  explicit OutputFile(fs::path path, const fs::path& owner = {});
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// False for a device or pipe.
  bool is_regular() const { return !temporary_.empty(); }
  void write(std::string_view bytes);
  void seek(std::int64_t offset);
  void flush();
  void commit();
  /// Like `commit`, and waits until the file would survive a loss of power. Use it before removing the only
  /// other copy of the work.
  void commit_durably();
  /// Closes the hidden file and gives its path, so that it can be read before `commit`.
  const fs::path& close();

 private:
  fs::path path_, temporary_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

void make_folder_of(const fs::path& path);
/// Throws a WriteError with the cause in errno.
[[noreturn]] void fail_to_write(const fs::path& path);
/// `path` is for the error.
void write_all(int descriptor, std::string_view bytes, const fs::path& path);

void write_file(const fs::path& path, std::string_view bytes);

}  // namespace sonoflow
