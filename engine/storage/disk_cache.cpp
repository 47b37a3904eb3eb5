#include "engine/storage/disk_cache.hpp"

#include <algorithm>
#include <fstream>

#include "engine/support/environment.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/hash.hpp"
#include "engine/support/notify.hpp"

namespace sonoflow {
namespace {

// An entry is its float32 values and then their 64-bit hash. Only such files are ever removed.
constexpr const char* entry_extension = ".sonoflow-tensor";

}  // namespace

fs::path DiskCache::default_folder() { return folder_from("SONOFLOW_CACHE", user_cache_folder() / "sonoflow"); }

fs::path DiskCache::path_of(const std::string& key) const {
  return folder_ / key.substr(0, 2) / (key + entry_extension);
}

Buffer DiskCache::load(const std::string& key, Index count) const {
  if (capacity_ == 0) return nullptr;
  const fs::path path = path_of(key);
  std::ifstream file(path, std::ios::binary);
  if (!file) return nullptr;
  Buffer values = make_buffer(count);
  std::uint64_t hash = 0;
  file.read(reinterpret_cast<char*>(values.get()), count * Index{sizeof(float)});
  file.read(reinterpret_cast<char*>(&hash), sizeof(hash));
  if (!file || hash != hash64(bytes_of(values.get(), count))) return nullptr;
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return values;
}

std::vector<DiskCache::Entry> DiskCache::entries() const {
  std::vector<Entry> found;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder_, error), end; !error && entry != end; entry.increment(error)) {
    if (entry.depth() > 0) entry.disable_recursion_pending();
    const fs::path& path = entry->path();
    const bool partial = path.extension() == OutputFile::partial_extension && entry.depth() == 1 &&
                         path.filename().string().starts_with(".sonoflow-") &&
                         path.parent_path().filename().string().size() == 2;
    if (path.extension() != entry_extension && !partial) continue;
    std::error_code gone;
    const Entry each{entry->last_write_time(gone), entry->file_size(gone), path};
    if (!gone) found.push_back(each);
  }
  return found;
}

void DiskCache::scan() {
  old_entries_ = entries();
  std::ranges::sort(old_entries_, std::greater(), &Entry::used);
  size_ = 0;
  for (const Entry& entry : old_entries_) size_ += entry.size;
  until_scan_ = capacity_ / 32;
}

bool DiskCache::reserve(std::uintmax_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (unwritable_ || bytes > capacity_) return false;
  if (until_scan_ == 0) scan();
  for (; size_ + bytes > capacity_ && !old_entries_.empty(); old_entries_.pop_back()) {
    const Entry& oldest = old_entries_.back();
    std::error_code error;
    if (fs::last_write_time(oldest.path, error) < opened_ && fs::remove(oldest.path, error)) size_ -= oldest.size;
  }
  if (size_ + bytes > capacity_) return false;
  size_ += bytes;
  until_scan_ -= std::min(until_scan_, bytes);
  return true;
}

void DiskCache::store(const std::string& key, const float* values, Index count) {
  const std::string_view bytes = bytes_of(values, count);
  if (!reserve(bytes.size() + sizeof(std::uint64_t))) return;
  const std::uint64_t hash = hash64(bytes);
  try {
    OutputFile file(path_of(key));
    file.write(bytes);
    file.write(bytes_of(&hash));
    file.commit();
  } catch (const std::runtime_error& error) {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(unwritable_, true)) notify::warn(fmt::format("going on without the cache: {}", error.what()));
  }
}

}  // namespace sonoflow
