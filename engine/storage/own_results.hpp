// Whether a file is still as `run` wrote it, going by its journal.
#pragma once

#include <map>

#include "engine/storage/journal.hpp"
#include "engine/support/hash.hpp"

namespace sonoflow {

/// How much of a file is read. Its length and ends tell another run's output, or a crash's zeros, without reading
/// terabytes. Only the whole proves that nobody has edited it, so that is read before a file is given up.
enum class Scrutiny : std::uint8_t { ends, whole };

struct FileDigests {
  Index length = 0;
  std::string ends{};     // empty if the file cannot be read
  std::string content{};  // only with Scrutiny::whole
};

FileDigests digests_of(const fs::path& file, Scrutiny scrutiny);

/// Gives the same for a file that is being written from start to end, which saves reading it again.
class RunningDigests {
 public:
  void add(std::string_view bytes);
  Index length() const { return length_; }
  FileDigests digests() const;

 private:
  Index length_ = 0;
  std::string first_bytes_, last_bytes_;
  RunningHash content_;
};

/// Whether `file`, which has these digests, is the own file that the entry describes.
bool is_file_of(const JournalEntry& entry, const fs::path& file, const FileDigests& digests);

/// Whether these bytes start with the run's header, and have the entry's piece in its place.
bool holds_piece(std::string_view table, const RunRecord& run, const JournalEntry& entry);

/// Whether these bytes are exactly the table that the run finished.
bool is_table_of(std::string_view table, const RunRecord& run);

/// Tells `run`'s predictions from people's annotations. It reads each folder's journals once.
class OwnResults {
 public:
  /// True if a journal says that `run` wrote this table or track, and nobody has changed it since.
  bool holds_unchanged(const fs::path& file);

 private:
  using EntriesByOutput = std::multimap<std::string, JournalEntry>;

  const EntriesByOutput& entries_in(const fs::path& folder);

  std::map<fs::path, EntriesByOutput> folders_;
};

}  // namespace sonoflow
