// One file for all inputs: a header, and a piece for each.
#pragma once

#include "engine/run/run_output.hpp"
#include "engine/support/hash.hpp"

namespace sonoflow {

/// New pieces go into the spool, a hidden file beside the table. It takes the table's place if it holds everything in
/// order; otherwise the two are spliced.
class TableOutput final : public JournaledOutput {
 public:
  TableOutput(OutputRequest request, const OutputGuard& guard);

  void begin() override;
  bool add(JournalEntry& entry, const Piece& piece) override;
  void end(JournalEntry& entry, const Piece& last) override;
  void flush() override;
  OutputSummary finish() override;

 private:
  /// An earlier run's piece that is intact.
  struct StoredPiece {
    const RunRecord* run;
    const JournalEntry* entry;
    bool in_table;  // rather than in the spool
    Index input = 0;
  };

  void find_stored_pieces();
  void reuse_pieces();
  /// Whether the piece may stand in the new table. The first that may settles the header.
  bool accepts(const StoredPiece& piece);
  /// The old table's pieces that are of no input of this run, and that no other shard makes again.
  std::vector<const StoredPiece*> strays() const;
  void carry_strays();
  void carry_pieces_of_failed();
  void set_aside_superseded() const;
  void append(std::string_view bytes);

  fs::path path_, spool_path_;
  std::optional<FileStatus> old_status_;
  std::optional<MappedFile> old_table_;
  std::vector<StoredPiece> stored_;
  std::vector<bool> in_table_;  // for each input: its piece is in the old table

  std::optional<std::string> header_;
  std::optional<Descriptor> spool_;
  std::string unwritten_;
  Index spool_size_ = 0, piece_start_ = 0;
  RunningHash piece_hash_;
};

}  // namespace sonoflow
