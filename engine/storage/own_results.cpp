#include "engine/storage/own_results.hpp"

#include <algorithm>
#include <array>

namespace sonoflow {
namespace {

constexpr Index end_bytes = 2048;  // of each end; part of the journal's format

/// Empty if the file cannot be read.
std::string digest_of_rest(const Descriptor& file) {
  std::array<char, 65536> block;  // small enough to stay in the cache between the read and the hash
  RunningHash hash;
  for (;;) {
    const ssize_t got = read(file.number(), block.data(), block.size());
    if (got < 0) return "";
    if (got == 0) return hash.digest();
    hash.add({block.data(), static_cast<std::size_t>(got)});
  }
}

}  // namespace

FileDigests digests_of(const fs::path& file, Scrutiny scrutiny) {
  const int number = open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (number < 0) return {};
  const Descriptor opened(number);
  FileDigests digests;
  if (scrutiny == Scrutiny::whole) {
    digests.content = digest_of_rest(opened);
    if (digests.content.empty()) return {};
  }

  digests.length = lseek(number, 0, SEEK_END);
  std::array<char, 2 * end_bytes> ends{};
  const Index last_part = std::max<Index>(digests.length - end_bytes, 0);
  if (pread(number, ends.data(), end_bytes, 0) < 0 || pread(number, &ends[end_bytes], end_bytes, last_part) < 0)
    return {};
  digests.ends = digest({ends.data(), ends.size()});
  return digests;
}

void RunningDigests::add(std::string_view bytes) {
  length_ += std::ssize(bytes);
  content_.add(bytes);
  first_bytes_ += bytes.substr(0, end_bytes - first_bytes_.size());
  last_bytes_ += bytes.substr(std::max<Index>(std::ssize(bytes) - end_bytes, 0));
  last_bytes_.erase(0, std::max<Index>(std::ssize(last_bytes_) - end_bytes, 0));
}

FileDigests RunningDigests::digests() const {
  std::array<char, 2 * end_bytes> ends{};
  std::ranges::copy(first_bytes_, ends.begin());
  std::ranges::copy(last_bytes_, ends.begin() + end_bytes);
  return {.length = length_, .ends = digest({ends.data(), ends.size()}), .content = content_.digest()};
}

bool is_file_of(const JournalEntry& entry, const fs::path& file, const FileDigests& digests) {
  if (digests.ends.empty() || digests.ends != entry.hash || digests.length != entry.length) return false;
  if (digests.content.empty() || digests.length <= 2 * end_bytes) return true;
  if (!entry.content.empty()) return digests.content == entry.content;
  const std::optional<FileStatus> status = file_status(file);
  return status && status->modified <= entry.written_by;
}

bool holds_piece(std::string_view table, const RunRecord& run, const JournalEntry& entry) {
  return (!run.header || table.starts_with(*run.header)) && entry.offset + entry.length <= std::ssize(table) &&
         digest(table.substr(entry.offset, entry.length)) == entry.hash;
}

bool is_table_of(std::string_view table, const RunRecord& run) {
  const std::string header = run.header.value_or("");
  if (!run.finished || run.head.per_input || !table.starts_with(header)) return false;
  Index size = std::ssize(header);
  for (const JournalEntry& entry : run.entries) {
    if (entry.length == 0) continue;
    if (entry.offset != size || !holds_piece(table, run, entry)) return false;
    size += entry.length;
  }
  return size == std::ssize(table);
}

const OwnResults::EntriesByOutput& OwnResults::entries_in(const fs::path& folder) {
  const auto [found, is_new] = folders_.try_emplace(folder);
  if (!is_new) return found->second;
  for (const fs::path& path : Journal::all_in(folder)) {
    for (const RunRecord& run : Journal::read(path).runs) {
      for (const JournalEntry& entry : run.entries) found->second.emplace(entry.output, entry);
    }
  }
  return found->second;
}

bool OwnResults::holds_unchanged(const fs::path& file) {
  const auto describes_it = [&](const JournalEntry& entry) {
    return is_file_of(entry, file, digests_of(file, Scrutiny::whole));
  };
  for (const RunRecord& run : Journal::read(Journal::beside(file)).runs) {
    if (run.head.per_input ? std::ranges::any_of(run.entries, describes_it) : is_table_of(MappedFile(file).bytes, run))
      return true;
  }

  const fs::path path = real_path(file);
  for (fs::path folder = path; folder.has_relative_path();) {
    folder = folder.parent_path();
    const auto [first, last] = entries_in(folder).equal_range(path.lexically_relative(folder));
    if (std::any_of(first, last, [&](const auto& each) { return describes_it(each.second); })) return true;
  }
  return false;
}

}  // namespace sonoflow
