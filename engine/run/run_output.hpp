// The output of a run or a merge: a table, a folder or a pipe, with what earlier runs left there.
#pragma once

#include <chrono>

#include "engine/run/output_paths.hpp"
#include "engine/run/output_summary.hpp"
#include "engine/run/writer.hpp"

namespace sonoflow {

struct OutputRequest {
  OutputPaths paths;
  JournalHead head{};
  std::vector<JournalEntry> entries{};  // this shard's inputs, stamped, each with its task and the name of its own file
  bool resumes = true;                  // an earlier result of the same task may stand for a new one
  bool pieces_stand_alone = true;       // an input's piece of the table means the same beside any others
  std::span<const std::string> all_inputs{};  // of all shards
};

class RunOutput {
 public:
  /// Works out what is left to do, and writes nothing. Throws if the guard keeps a file that the run cannot do without.
  /// The guard must outlive it.
  static std::unique_ptr<RunOutput> open(OutputRequest request, const OutputGuard& guard);

  explicit RunOutput(OutputRequest request) : request_(std::move(request)) {}
  RunOutput(const RunOutput&) = delete;
  RunOutput& operator=(const RunOutput&) = delete;
  virtual ~RunOutput() = default;

  /// The inputs that need a result, in order.
  const std::vector<JournalEntry*>& pending() const { return pending_; }

  virtual void begin() {}

  /// The crashes of earlier runs of the same task on an input that has not changed since.
  virtual std::vector<const Crash*> earlier_crashes(const JournalEntry& /*entry*/) const { return {}; }
  /// Lets later runs know of one of those too.
  virtual void keep_crash(const Crash& /*crash*/) {}
  /// For a signal handler. False if no later run will know of it.
  virtual bool record_crash(const JournalEntry& /*entry*/, const Activity& /*activity*/,
                            int /*signal*/) const noexcept {
    return false;
  }

  // Any thread may call these two.

  /// For a writer of a file for each input.
  virtual std::shared_ptr<OutputFile> open_file(const JournalEntry& entry) const;
  /// Does the slow part of taking a piece that has a file.
  virtual void inspect(const JournalEntry& /*entry*/, Piece& /*piece*/) const {}

  // These are called one at a time, and for a table in the order of the inputs.

  /// False if the piece's header is not the table's. The piece is then dropped.
  virtual bool add(JournalEntry& entry, const Piece& piece) = 0;
  /// Follows an input's last piece, once its entry has all notes.
  virtual void end(JournalEntry& entry, const Piece& last) = 0;
  /// Hands what was added to the operating system, so that it survives a kill.
  virtual void flush() = 0;
  /// Puts the output in place.
  virtual OutputSummary finish() = 0;

 protected:
  OutputSummary summary() const;

  OutputRequest request_;
  std::vector<JournalEntry*> pending_;
};

/// What a table and a folder share: the journal, the failure list, and reusing results.
class JournaledOutput : public RunOutput {
 public:
  JournaledOutput(OutputRequest request, const OutputGuard& guard);

  void begin() override;
  std::vector<const Crash*> earlier_crashes(const JournalEntry& entry) const override;
  void keep_crash(const Crash& crash) override { kept_crashes_.push_back(crash); }
  bool record_crash(const JournalEntry& entry, const Activity& activity, int signal) const noexcept override {
    return journal_.add_crash(entry, activity, signal);
  }

 protected:
  /// Gives an input its earlier result, if that is what this run would make.
  bool reuse(const JournalEntry& earlier, JournalEntry& input);
  /// Gives an input's entry the place and hashes of an earlier result.
  static void adopt_result(const JournalEntry& earlier, JournalEntry& input);
  /// Keeps an earlier result in the output, though this run made none for its input.
  void carry(const JournalEntry& earlier);
  /// The same for an input that failed, with a line in the failure list.
  void carry_for_failed(const JournalEntry& earlier, JournalEntry& input);
  /// Saves bytes of `file` in a hidden file beside it, and gives that one's path.
  fs::path set_aside(const fs::path& file, const std::vector<std::string_view>& pieces) const;
  /// Says where the results of recordings that others have replaced are now.
  static void warn_of_superseded(const std::vector<const JournalEntry*>& entries, const fs::path& first_copy);
  /// Such as "results for a.wav and 3 other recordings".
  static std::string results_for(const std::vector<const JournalEntry*>& entries);

  /// Ends the journal. `place` gives the last files their names.
  OutputSummary conclude(const std::optional<std::string>& header, const std::function<void()>& place);

  const OutputGuard* guard_;
  OpenJournal journal_;
  std::vector<JournalEntry> carried_;

 private:
  /// Gives the list's path if it was written.
  fs::path write_failure_list(const RunRecord& run) const;

  Index reused_ = 0;
  std::vector<Crash> kept_crashes_;
};

}  // namespace sonoflow
