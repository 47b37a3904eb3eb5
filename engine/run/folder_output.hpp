// A file for each input: in a folder or, for a single input, under the name that the user gave.
#pragma once

#include <deque>

#include "engine/run/run_output.hpp"

namespace sonoflow {

class FolderOutput final : public JournaledOutput {
 public:
  FolderOutput(OutputRequest request, const OutputGuard& guard);

  void begin() override;
  std::shared_ptr<OutputFile> open_file(const JournalEntry& entry) const override;
  void inspect(const JournalEntry& entry, Piece& piece) const override;
  bool add(JournalEntry& /*entry*/, const Piece& /*piece*/) override { return true; }
  void end(JournalEntry& entry, const Piece& last) override;
  void flush() override { journal_.flush(); }
  OutputSummary finish() override;

 private:
  enum class Condition : std::uint8_t {
    missing,
    unchanged,
    changed,
    wiped,  // by a loss of power, so it is neither a result nor anyone's work
  };

  /// A journal's word that sonoflow wrote a file.
  struct Claim {
    const Journal* journal;
    const RunRecord* run;
    const JournalEntry* entry;
  };

  /// A name that earlier runs wrote to.
  struct StoredFile {
    std::vector<Claim> claims{};          // the latest last
    const JournalEntry* entry = nullptr;  // the claim that the file matches, or else the latest
    Condition condition = Condition::missing;
    Index input = 0;
    bool is_taken = false;  // an input's entry now describes the file at this name
  };

  fs::path path_of(const std::string& name) const { return folder_ / name; }
  void add_claims(const Journal& journal, const std::function<bool(const std::string& name)>& matters);
  void add_other_journals();
  void examine(const std::string& name, StoredFile& stored, Scrutiny scrutiny) const;
  void examine_all();
  Provenance provenance_of(const StoredFile* stored) const;
  /// Reads the file again, and whole, as it is about to be replaced or removed.
  Provenance provenance_now(const std::string& name) const;
  void decide(JournalEntry& input, Index position);
  void keep(JournalEntry& input, const std::string& objection);
  /// Whether the file is an unchanged result in this run's format, of another task, that is not made again.
  bool is_of_other_run(const std::string& name, const StoredFile& stored) const;
  void refuse_to_mix() const;
  void set_aside_superseded() const;
  void warn_of_stranded_corrections() const;
  bool has_own_format(const std::string& name) const;

  fs::path folder_;
  std::deque<Journal> other_journals_;
  std::map<std::string, StoredFile> stored_;  // by name
};

}  // namespace sonoflow
