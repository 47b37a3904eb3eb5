// What a run has finished, so that it can be resumed and its shards merged.
//
// Each line is a JSON object and then, after a tab, that text's hash. Lines are only appended, and
// reading stops at the first one that is damaged. Nothing is trusted because the journal says so:
// output is checked against its hash before it counts.
#pragma once

#include <optional>
#include <sonoflow/process.hpp>
#include <vector>

#include "engine/data/shard.hpp"
#include "engine/support/files.hpp"

namespace sonoflow {

/// A failure of a file or clip, or a warning about a file.
struct Note {
  bool failed = false;
  std::string start{}, end{};  // seconds; empty for the whole file
  std::string node{}, cause{};
};

struct JournalEntry {
  Index position = 0;  // among all shards' inputs
  std::string file;    // as the user named it
  Index size = 0, modified = 0;
  std::string output{};          // its own file, relative to the output folder; else empty
  Index offset = 0, length = 0;  // of its bytes there, or in the one output file
  std::string hash{};            // of those; empty if it has no output
  std::vector<Note> notes{};

  bool has_failed() const;
};

struct JournalHead {
  int format = 1;
  std::string task;          // a digest of the model and the writer
  std::string inputs;        // a digest of all shards' file names
  Index total = 0, own = 0;  // files
  Index shard = 0, shards = 1;
  bool per_input = false;
};

struct Journal {
  JournalHead head;
  std::optional<std::string> header{};  // of the one output file
  std::vector<JournalEntry> entries{};  // a later one replaces an earlier one of the same file
  bool finished = false;

  /// Nothing if there is no intact first line. `intact` becomes the length of what could be read.
  static std::optional<Journal> parse(std::string_view text, std::size_t& intact);
  static std::optional<Journal> read(const fs::path& path);
};

/// Where a run's files go.
struct Place {
  fs::path output;
  bool is_folder = false;
  Shard shard{};

  fs::path journal() const;
  fs::path failure_list() const;
  /// Removes the list if there is nothing to tell.
  void write_failure_list(const std::vector<JournalEntry>& entries) const;

  static constexpr const char* folder_journal = ".sonoflow-journal";
};

/// The journal of a place, for the one process that may write there. It waits for any other to end.
class OpenJournal {
 public:
  explicit OpenJournal(fs::path path);

  /// Gives what the journal holds of the same task, and goes on after it; else starts afresh.
  Journal resume(const JournalHead& head);
  void add(const JournalEntry& entry);
  void add_header(const std::string& header);
  void flush();
  /// Replaces it by the finished one, which does not depend on how often the run was resumed.
  void finish(const Journal& journal);

 private:
  fs::path path_;
  Descriptor file_;
  std::string unwritten_;
};

}  // namespace sonoflow
