// What runs have written to one output: the basis of resuming, of merging, and of knowing a file for our own.
//
// Each line is a JSON object and then, after a tab, that text's hash. Lines are only appended, and
// reading stops at the first one that is damaged. A line is written before the file that it describes
// takes its name, and counts only if that file matches its hash.
#pragma once

#include <optional>
#include <sonoflow/spec.hpp>
#include <vector>

#include "common/descriptor.hpp"
#include "engine/storage/output_guard.hpp"
#include "engine/support/activity.hpp"

namespace sonoflow {

/// A failure of a file or clip, or a warning about a file.
struct Note {
  bool failed = false;
  std::string start{}, end{};  // seconds; empty for the whole file
  std::string node{}, cause{};
};

/// One input, and what became of it.
struct JournalEntry {
  /// The position of a result that an earlier run made, for an input that this one has no result for.
  static constexpr Index carried = -1;
  /// The size of an input that is not there.
  static constexpr Index missing = -1;

  Index position = 0;  // among all shards' inputs
  std::string file;    // as the user named it

  // The input itself.
  std::string path{};  // from the root, with no link among its folders
  Index size = 0, modified = 0, changed = 0;
  std::string sample{};  // a digest of its size and of a few stretches of its bytes

  // Its result.
  std::string task{};
  std::string output{};          // its own file, relative to the output folder; else empty
  Index offset = 0, length = 0;  // of its bytes there, or in the table
  std::string hash{};            // of its piece of the table, or of both ends of its own file; empty for no result
  std::string content{};         // a digest of the whole of its own file
  Index written_by = 0;          // format 1 has no `content`, so a file modified after this time counts as changed
  std::string kept{};            // why an existing file or result was left as it is, if one was
  std::vector<Note> notes{};

  /// Some or all of it was not analysed.
  bool has_failed() const;
  bool has_result() const { return !hash.empty() && (length > 0 || !has_failed()); }
};

/// A node ended the process while it worked on an input.
struct Crash {
  std::string path{};  // these three are those of the input's entry
  Index size = 0, modified = 0;
  std::string node{};
  std::uint64_t plugin = 0;  // a hash of the version of the node's plugin
  int signal = 0;
};

struct JournalHead {
  int format = 2;
  std::string task;          // a digest of the model and the writer
  std::string inputs;        // a digest of all shards' file names
  Index total = 0, own = 0;  // files
  Index shard = 0, shards = 1;
  bool per_input = false;
};

/// The lines of one run. A finished one describes the whole output as that run left it.
struct RunRecord {
  JournalHead head;
  std::optional<std::string> header{};  // of the table
  std::vector<JournalEntry> entries{};
  std::vector<Crash> crashes{};  // its own and, once it has finished, earlier ones that still hold
  bool finished = false;
};

struct Journal {
  static constexpr const char* name_in_folder = ".sonoflow-journal";  // a shard's has a suffix
  static fs::path beside(const fs::path& file) { return hidden_beside(file, ".journal"); }
  /// Those of the whole and of all shards, in the order of their names.
  static std::vector<fs::path> all_in(const fs::path& folder);

  /// `modified` is when the text's file last changed.
  static Journal parse(std::string_view text, Index modified = 0);
  /// With no runs if there is no such file.
  static Journal read(const fs::path& path);

  std::vector<RunRecord> runs;  // the latest last
  std::size_t intact_bytes = 0;
  Index modified = 0;

  bool is_finished() const { return !runs.empty() && runs.back().finished; }
};

/// The journal of an output, for the one process that may write there. It waits for any other to end.
class OpenJournal {
 public:
  OpenJournal(fs::path path, const OutputGuard& guard);
  OpenJournal(const OpenJournal&) = delete;
  OpenJournal& operator=(const OpenJournal&) = delete;
  /// Removes the file if it is still empty.
  ~OpenJournal();

  const Journal& earlier() const { return earlier_; }

  /// Starts a run's lines. Nothing is written before this.
  void begin(const JournalHead& head);
  void add(const JournalEntry& entry);
  void add_header(const std::string& header);
  void flush();
  /// Writes at once. A signal handler may call it, whatever other threads are doing. False if it failed.
  bool add_crash(const JournalEntry& input, const Activity& activity, int signal) const noexcept;

  /// Appends the finished run. Call it before the files that it describes take their names.
  void announce(const RunRecord& run);
  /// Keeps only what was announced, so that the journal does not depend on how often the run was resumed.
  void finish();

 private:
  fs::path path_;
  Descriptor file_;
  Journal earlier_;
  std::string unwritten_, announced_;
};

}  // namespace sonoflow
