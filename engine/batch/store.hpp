// Where a sink's bytes go.
#pragma once

#include "engine/batch/journal.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/hash.hpp"

namespace sonoflow {

class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  /// Before any `begin`: whether an earlier run's output for this input is there, intact.
  virtual bool keeps(const JournalEntry& /*entry*/) { return false; }

  virtual void begin(const JournalEntry& /*entry*/) {}
  /// False if the output already has another.
  virtual bool write_header(std::string_view bytes);
  virtual void write(std::string_view bytes) = 0;
  virtual void seek(Index /*offset*/) { throw Error("only a writer of a file for each input may seek"); }
  /// Notes in the entry where the input's bytes are. An input's own file is dropped without this call.
  virtual void end(JournalEntry& /*entry*/) {}
  virtual void flush() {}

  /// Puts the output in place, and updates the entries, which are all of this shard's, in order.
  /// With `keep_old`, since nothing succeeded, it leaves an earlier output as it is.
  virtual void finish(std::vector<JournalEntry>& /*entries*/, bool /*keep_old*/) {}

  std::optional<std::string> header;
};

/// Straight into a pipe, or into a file that cannot be resumed.
class DirectStore final : public Store {
 public:
  explicit DirectStore(const fs::path& path) : file_(path) {}

  void write(std::string_view bytes) override { file_.write(bytes); }
  void flush() override { file_.flush(); }
  void finish(std::vector<JournalEntry>& /*entries*/, bool keep_old) override {
    if (!keep_old || !file_.is_regular()) file_.commit();
  }

 private:
  OutputFile file_;
};

/// In memory, for checking a sink.
struct TextStore final : Store {
  bool write_header(std::string_view bytes) override {
    write(bytes);
    return true;
  }
  void write(std::string_view bytes) override { text += bytes; }

  std::string text;
};

/// A file for each input. One that has a failed clip must get none, since a gap in it would mislead.
class FolderStore final : public Store {
 public:
  FolderStore(fs::path folder, fs::path journal) : folder_(std::move(folder)), journal_(std::move(journal)) {}

  /// For another thread.
  std::unique_ptr<Store> twin() const { return std::make_unique<FolderStore>(folder_, journal_); }

  bool keeps(const JournalEntry& entry) override;
  void begin(const JournalEntry& entry) override;
  bool write_header(std::string_view bytes) override;
  void write(std::string_view bytes) override { file().write(bytes); }
  void seek(Index offset) override { file().seek(offset); }
  void end(JournalEntry& entry) override;
  void finish(std::vector<JournalEntry>& entries, bool keep_old) override;

 private:
  OutputFile& file();

  fs::path folder_, journal_, path_;
  std::optional<OutputFile> file_;
};

/// One file for all inputs. New bytes go into a hidden file beside it, which takes its place if that
/// holds everything in order; otherwise the two are spliced.
class TableStore final : public Store {
 public:
  TableStore(const fs::path& path, std::optional<std::string> earlier_header);

  bool keeps(const JournalEntry& entry) override;
  void begin(const JournalEntry& entry) override;
  bool write_header(std::string_view bytes) override;
  void write(std::string_view bytes) override;
  void end(JournalEntry& entry) override;
  void flush() override;
  void finish(std::vector<JournalEntry>& entries, bool keep_old) override;

 private:
  void open_spool();
  void append(std::string_view bytes);

  fs::path path_, spool_path_;
  std::optional<MappedFile> old_table_, old_spool_;
  std::vector<bool> in_table_;  // by position: its bytes are in the old table, not in the spool
  bool keeps_any_ = false;

  std::optional<Descriptor> spool_;
  std::string unwritten_;
  Index spool_size_ = 0, piece_start_ = 0;
  RunningHash hash_;
};

}  // namespace sonoflow
