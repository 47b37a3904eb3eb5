// One process's part of a batch: what is left to do, its output, and the account of every input.
#pragma once

#include "engine/batch/file_writer.hpp"
#include "engine/data/inputs.hpp"

namespace sonoflow {

struct Account {
  Index done = 0, failed = 0;
  bool has_rows = false;  // even if only of some clips of files that failed

  fs::path failure_list{};  // empty if none was written

  static Account of(const std::vector<JournalEntry>& entries, const Place& place);
};

class Run {
 public:
  /// `output` is a file or, for a sink that writes a file for each input, a folder; empty means
  /// standard output. Throws if it would overwrite an input.
  Run(Programs& programs, const GraphNode& sink, const Inputs& inputs, const fs::path& output, Shard shard);

  /// Does what an earlier run on this output has not, and puts the output in place.
  Account complete();

  /// Where a run with these arguments writes. Throws if the output does not suit the sink.
  static Place place_of(const GraphNode& sink, const Inputs& inputs, const fs::path& output, Shard shard);

 private:
  void resume(const JournalHead& head);
  /// Does what need not wait for earlier files, and gives the rest.
  Delivery prepare(const ClipResult& result, std::unique_ptr<FileWriter>& writer);
  /// `write` puts the result into the store, and gives its failure.
  void take(const ClipResult& result, const std::function<std::optional<NodeError>()>& write);
  std::optional<NodeError> append(const ClipResult& result, const Piece& piece);
  void record(const ClipResult& result, const std::optional<NodeError>& error);

  Programs* programs_;
  const GraphNode* writer_;
  Sink sink_;
  Place place_;
  std::optional<OpenJournal> journal_;  // none if the output cannot be resumed
  std::unique_ptr<Store> store_;
  Journal content_;
  std::vector<JournalEntry*> pending_;
  bool has_rows_ = false;
  bool header_differs_ = false;  // for the file being taken
  std::chrono::steady_clock::time_point flushed_{};
};

/// Adds a result's warnings and failure to its file's entry, and shows those that are new.
void note_result(const ClipResult& result, const std::optional<NodeError>& error, const std::string& reader,
                 JournalEntry& entry);

}  // namespace sonoflow
