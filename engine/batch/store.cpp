#include "engine/batch/store.hpp"

#include <algorithm>

namespace sonoflow {
namespace {

/// The length of a file and a hash of its two ends, which tell another run's output or a crash's
/// zeros without reading terabytes. The hash is empty if there is no such file.
std::pair<Index, std::string> fingerprint(const fs::path& path) {
  constexpr Index part = 2048;
  const int number = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (number < 0) return {0, ""};
  const Descriptor file(number);
  const Index length = lseek(number, 0, SEEK_END);
  std::string ends(2 * part, '\0');
  if (pread(number, ends.data(), part, 0) < 0 ||
      pread(number, &ends[part], part, std::max<Index>(length - part, 0)) < 0)
    return {0, ""};
  return {length, digest(ends)};
}

std::optional<MappedFile> mapped(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error) ? std::optional(MappedFile(path)) : std::nullopt;
}

}  // namespace

bool Store::write_header(std::string_view bytes) {
  if (header) return *header == bytes;
  header = bytes;
  write(bytes);
  return true;
}

bool FolderStore::keeps(const JournalEntry& entry) {
  return !entry.hash.empty() && fingerprint(folder_ / entry.output) == std::pair(entry.length, entry.hash);
}

OutputFile& FolderStore::file() { return file_ ? *file_ : file_.emplace(path_, journal_); }

bool FolderStore::write_header(std::string_view bytes) {
  write(bytes);
  return true;
}

void FolderStore::begin(const JournalEntry& entry) {
  file_.reset();
  path_ = folder_ / entry.output;
}

void FolderStore::end(JournalEntry& entry) {
  file().commit();
  std::tie(entry.length, entry.hash) = fingerprint(path_);
}

void FolderStore::finish(std::vector<JournalEntry>& entries, bool keep_old) {
  // An earlier result must not pass for that of an input that has changed and now fails.
  // One whose input is only missing stays: it may be all that is left.
  for (const JournalEntry& entry : entries) {
    if (std::error_code ignored; !keep_old && entry.has_failed() && entry.size >= 0)
      fs::remove(folder_ / entry.output, ignored);
  }
}

TableStore::TableStore(const fs::path& path, std::optional<std::string> earlier_header)
    : path_(fs::exists(path) ? fs::canonical(path) : path),  // replace a link's target, not the link
      spool_path_(hidden_beside(path_, OutputFile::partial_extension)),
      old_table_(mapped(path_)),
      old_spool_(mapped(spool_path_)) {
  header = std::move(earlier_header);
}

bool TableStore::keeps(const JournalEntry& entry) {
  const auto holds = [&](const std::optional<MappedFile>& file) {
    return header && file && file->bytes.starts_with(*header) &&
           entry.offset + entry.length <= std::ssize(file->bytes) &&
           digest(file->bytes.substr(entry.offset, entry.length)) == entry.hash;
  };
  if (holds(old_spool_)) {
    spool_size_ = std::max(spool_size_, entry.offset + entry.length);
  } else if (holds(old_table_)) {
    in_table_.resize(std::max<std::size_t>(in_table_.size(), entry.position + 1));
    in_table_[entry.position] = true;
  } else {
    return false;
  }
  return keeps_any_ = true;
}

void TableStore::open_spool() {
  old_spool_.reset();
  if (!keeps_any_) header.reset();
  const int number = open(spool_path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (number < 0 || ftruncate(spool_.emplace(number).number(), spool_size_) != 0) fail_to_write(path_);
  if (spool_size_ == 0 && header) append(*header);
}

void TableStore::begin(const JournalEntry& /*entry*/) {
  if (!spool_) open_spool();
  piece_start_ = spool_size_;
  hash_.reset();
}

bool TableStore::write_header(std::string_view bytes) {
  if (header) return *header == bytes;
  append(header.emplace(bytes));
  piece_start_ = spool_size_;
  return true;
}

void TableStore::append(std::string_view bytes) {
  unwritten_ += bytes;
  spool_size_ += std::ssize(bytes);
  if (unwritten_.size() > std::size_t{1} << 18U) flush();
}

void TableStore::write(std::string_view bytes) {
  hash_.add(bytes);
  append(bytes);
}

void TableStore::end(JournalEntry& entry) {
  entry.offset = piece_start_;
  entry.length = spool_size_ - piece_start_;
  entry.hash = hash_.digest();
}

void TableStore::flush() {
  if (spool_) write_all(spool_->number(), unwritten_, path_);
  unwritten_.clear();
}

void TableStore::finish(std::vector<JournalEntry>& entries, bool keep_old) {
  if (!spool_) open_spool();
  flush();
  if (spool_ && fsync(spool_->number()) != 0) fail_to_write(path_);
  const MappedFile spool(spool_path_);
  const std::string_view table = old_table_ ? old_table_->bytes : "";
  const std::string start = header.value_or("");
  std::vector<std::string_view> pieces;
  bool spool_is_whole = true, table_is_whole = old_table_ && table.starts_with(start);
  Index size = std::ssize(start);
  for (JournalEntry& entry : entries) {
    const bool in_table = entry.position < std::ssize(in_table_) && in_table_[entry.position];
    pieces.push_back((in_table ? table : spool.bytes).substr(entry.offset, entry.length));
    spool_is_whole = spool_is_whole && (entry.length == 0 || (!in_table && entry.offset == size));
    table_is_whole = table_is_whole && (entry.length == 0 || (in_table && entry.offset == size));
    entry.offset = std::exchange(size, size + entry.length);
  }
  if (!keep_old && !(table_is_whole && size == std::ssize(table))) {
    if (spool_is_whole && size == spool_size_) return fs::rename(spool_path_, path_);
    OutputFile file(path_, spool_path_);
    file.write(start);
    for (const std::string_view piece : pieces) file.write(piece);
    file.commit();
  }
  fs::remove(spool_path_);
}

}  // namespace sonoflow
