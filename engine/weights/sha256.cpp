#include "engine/weights/sha256.hpp"

#include <openssl/sha.h>

#include <array>
#include <chrono>
#include <fstream>
#include <map>
#include <mutex>

#include "engine/storage/disk_cache.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/hash.hpp"

namespace sonoflow {
namespace {

/// Several nodes often name one large file, and the cache folder may be read-only.
std::map<std::string, std::string> hashes_by_version;
std::mutex hashes_mutex;

/// It holds a digest of the file's version, and then its hash.
fs::path record_of(const fs::path& path) {
  return DiskCache::default_folder() / "sha256" / digest(fs::canonical(path).string());
}

/// Some file systems keep times to 2 s, so a newer file could change again and keep its version.
bool has_settled(const fs::path& path) {
  constexpr std::chrono::seconds coarsest(2);
  const std::optional<FileStatus> status = file_status(path);
  if (!status) return false;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return now - coarsest > std::chrono::nanoseconds(status->changed);
}

std::string recorded_sha256(const fs::path& path, const std::string& version) {
  std::string recorded_version, hash;
  std::ifstream(record_of(path)) >> recorded_version >> hash;
  if (recorded_version == digest(version) && is_sha256(hash)) return hash;
  const bool settled = has_settled(path);
  hash = sha256_of(path);
  try {
    if (settled) write_file(record_of(path), digest(version) + ' ' + hash + '\n');
  } catch (const Error&) {
    return hash;  // without a record, the next process only has to read the file again
  }
  return hash;
}

}  // namespace

std::string sha256_of(const fs::path& path) {
  const MappedFile file(path);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const unsigned char*>(file.bytes.data()), file.bytes.size(), hash.data());
  return fmt::format("{:02x}", fmt::join(hash, ""));
}

std::string remembered_sha256(const fs::path& path) {
  const std::scoped_lock lock(hashes_mutex);
  const std::string version = file_version(path);
  std::string& hash = hashes_by_version[version];
  if (hash.empty()) hash = recorded_sha256(path, version);
  return hash;
}

void forget_sha256(const fs::path& path) {
  const std::scoped_lock lock(hashes_mutex);
  hashes_by_version.erase(file_version(path));
  std::error_code no_record;
  fs::remove(record_of(path), no_record);
}

bool is_hexadecimal(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace sonoflow
