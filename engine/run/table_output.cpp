#include "engine/run/table_output.hpp"

#include <ranges>
#include <unordered_set>

#include "engine/run/input_identity.hpp"

namespace sonoflow {
namespace {

constexpr std::size_t most_unwritten_bytes = std::size_t{1} << 18U;

std::optional<MappedFile> mapped(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error) ? std::optional(MappedFile(path)) : std::nullopt;
}

/// Rows name their file, so they are reused only while that name still leads to it from the current folder.
bool names_input(const JournalEntry& earlier, const JournalEntry& input) {
  std::error_code error;
  return earlier.file == input.file || fs::equivalent(earlier.file, input.file, error);
}

}  // namespace

TableOutput::TableOutput(OutputRequest request, const OutputGuard& guard)
    : JournaledOutput(std::move(request), guard),
      path_(request_.paths.output),
      old_status_(file_status(path_)),
      old_table_(mapped(path_)),
      in_table_(request_.entries.size()) {
  if (old_table_) path_ = fs::canonical(path_);  // replace a link's target, not the link
  spool_path_ = hidden_beside(path_, OutputFile::partial_extension);
  find_stored_pieces();
  if (!guard.overwrites()) carry_strays();
  reuse_pieces();
}

void TableOutput::find_stored_pieces() {
  const Journal& journal = journal_.earlier();
  const RunRecord* author = nullptr;  // of the old table
  Provenance provenance = Provenance::foreign();
  for (const RunRecord& run : std::views::reverse(journal.runs)) {
    if (run.finished) provenance = Provenance::changed();
    if (!old_table_ || !is_table_of(old_table_->bytes, run)) continue;
    author = &run;
    provenance = Provenance::own();
    break;
  }
  guard_->require(request_.paths.output, provenance);
  // A finished run that is not the journal's only one was killed before it could clear up.
  const bool left_spool = journal.runs.size() > (journal.is_finished() ? 1U : 0U);
  guard_->require(spool_path_, left_spool ? Provenance::own() : Provenance::foreign());

  const std::optional<MappedFile> old_spool = mapped(spool_path_);
  std::vector<const JournalEntry*> entries;
  for (const RunRecord& run : journal.runs) {
    for (const JournalEntry& entry : run.entries) {
      if (run.head.per_input || !entry.has_result()) continue;
      const auto lies_in = [&](const std::optional<MappedFile>& file) {
        return file && entry.task == request_.head.task && holds_piece(file->bytes, run, entry);
      };
      const bool in_table = author != nullptr ? &run == author : lies_in(old_table_);
      if (!in_table && !lies_in(old_spool)) continue;
      stored_.push_back({&run, &entry, in_table});
      entries.push_back(&entry);
    }
  }
  const std::vector<Index> inputs = find_inputs(entries, request_.entries);
  for (std::size_t i = 0; i < stored_.size(); ++i) stored_[i].input = inputs[i];
}

bool TableOutput::accepts(const StoredPiece& piece) {
  if (!request_.pieces_stand_alone || piece.entry->task != request_.head.task) return false;
  if (!header_) header_ = piece.run->header;
  return header_ == piece.run->header;
}

std::vector<const TableOutput::StoredPiece*> TableOutput::strays() const {
  const Shard& shard = request_.paths.shard;
  std::unordered_set<std::string_view> all_inputs;
  std::vector<const StoredPiece*> found;
  for (const StoredPiece& piece : stored_) {
    if (!piece.in_table || piece.input != no_input) continue;
    // With other inputs, or another number of shards, some of this shard's inputs become another's.
    if (!shard.is_whole() && piece.run->head.shards > 1 && piece.run->head.shard == shard.index) {
      if (all_inputs.empty()) all_inputs.insert(request_.all_inputs.begin(), request_.all_inputs.end());
      if (all_inputs.contains(piece.entry->file) && real_path(piece.entry->file) == piece.entry->path) continue;
    }
    found.push_back(&piece);
  }
  return found;
}

void TableOutput::carry_strays() {
  const std::vector<const StoredPiece*> pieces = strays();
  if (pieces.empty()) return;
  std::unordered_set<std::string_view> names;
  for (const JournalEntry& input : request_.entries) names.insert(input.file);

  const Shard& shard = request_.paths.shard;
  std::vector<const JournalEntry*> lost;
  for (const StoredPiece* piece : pieces) {
    // The rows of two recordings under one name could not be told apart, and `merge` takes one shard from a table.
    const bool is_other_shard =
        !shard.is_whole() && (piece->run->head.shards == 1 || piece->run->head.shard != shard.index);
    if (!names.contains(piece->entry->file) && !is_other_shard && accepts(*piece)) {
      carry(*piece->entry);
    } else {
      lost.push_back(piece->entry);
    }
  }
  if (!lost.empty()) guard_->require(request_.paths.output, Provenance::other_results(results_for(lost)));
}

void TableOutput::reuse_pieces() {
  std::vector<bool> is_done(request_.entries.size());
  for (const StoredPiece& piece : stored_) {
    if (piece.input == no_input || is_done[piece.input]) continue;
    JournalEntry& input = request_.entries[piece.input];
    const std::optional<std::string> settled = header_;
    if (!names_input(*piece.entry, input) || !accepts(piece) || !reuse(*piece.entry, input)) {
      if (!settled) header_.reset();
      continue;
    }
    is_done[piece.input] = true;
    in_table_[piece.input] = piece.in_table;
    input.file = piece.entry->file;
    if (!piece.in_table) spool_size_ = std::max(spool_size_, input.offset + input.length);
  }
  for (std::size_t i = 0; i < is_done.size(); ++i) {
    if (!is_done[i]) pending_.push_back(&request_.entries[i]);
  }
}

void TableOutput::set_aside_superseded() const {
  if (guard_->overwrites() || !old_table_) return;
  std::vector<const JournalEntry*> entries;
  std::vector<std::string_view> pieces;
  for (const StoredPiece& piece : stored_) {
    if (!piece.in_table || piece.input == no_input) continue;
    if (!has_other_content(*piece.entry, request_.entries[piece.input])) continue;
    const std::optional<std::string>& header = piece.run->header;
    if (entries.empty() && header) pieces.emplace_back(*header);
    entries.push_back(piece.entry);
    pieces.push_back(old_table_->bytes.substr(piece.entry->offset, piece.entry->length));
  }
  if (!entries.empty()) warn_of_superseded(entries, set_aside(path_, pieces));
}

void TableOutput::begin() {
  set_aside_superseded();
  JournaledOutput::begin();
  const int number = ::open(spool_path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (number < 0 || ftruncate(spool_.emplace(number).number(), spool_size_) != 0) fail_to_write(path_);
  if (header_) journal_.add_header(*header_);
  if (header_ && spool_size_ == 0) append(*header_);
  piece_start_ = spool_size_;
}

void TableOutput::append(std::string_view bytes) {
  unwritten_ += bytes;
  spool_size_ += std::ssize(bytes);
  if (unwritten_.size() > most_unwritten_bytes) flush();
}

bool TableOutput::add(JournalEntry& /*entry*/, const Piece& piece) {
  if (piece.header && header_ && piece.header != header_) return false;
  if (piece.header && !header_) {
    append(header_.emplace(*piece.header));
    journal_.add_header(*piece.header);
    piece_start_ = spool_size_;
  }
  piece_hash_.add(piece.bytes);
  append(piece.bytes);
  return true;
}

void TableOutput::end(JournalEntry& entry, const Piece& /*last*/) {
  entry.offset = std::exchange(piece_start_, spool_size_);
  entry.length = spool_size_ - entry.offset;
  entry.hash = piece_hash_.digest();
  piece_hash_.reset();
  journal_.add(entry);
}

void TableOutput::flush() {
  if (spool_) write_all(spool_->number(), unwritten_, path_);
  unwritten_.clear();
  journal_.flush();
}

void TableOutput::carry_pieces_of_failed() {
  std::vector<const JournalEntry*> lost;
  for (const StoredPiece& piece : stored_) {
    if (!piece.in_table || piece.input == no_input || request_.entries[piece.input].has_result()) continue;
    if (accepts(piece)) {
      carry_for_failed(*piece.entry, request_.entries[piece.input]);
    } else {
      lost.push_back(piece.entry);
    }
  }
  if (lost.empty()) return;
  throw Error(fmt::format("{}. The new results are saved, so that will be quick",
                          guard_->objection(request_.paths.output, Provenance::other_results(results_for(lost)))));
}

OutputSummary TableOutput::finish() {
  flush();
  const bool has_results = std::ranges::any_of(request_.entries, &JournalEntry::has_result);
  const bool is_shard = !request_.paths.shard.is_whole();  // `merge` needs its file, even an empty one
  if (!has_results && !is_shard && old_table_)
    throw Error(fmt::format("no input could be analysed, so {} is left as it was", request_.paths.output.string()));
  if (file_status(request_.paths.output) != old_status_) {
    // Only its bytes count: a backup or a change of permissions also gives a file another status.
    const std::optional<MappedFile> now = mapped(path_);
    const auto wrote_it = [&](const RunRecord& run) { return now && is_table_of(now->bytes, run); };
    const bool is_own = std::ranges::any_of(journal_.earlier().runs, wrote_it);
    guard_->require(request_.paths.output, is_own ? Provenance::own() : Provenance::changed());
    if (!is_own && now && std::ranges::count(in_table_, true) > 0)
      throw Error(fmt::format("{} changed during the run; run the same command again", request_.paths.output.string()));
    if (!is_own && now) old_table_.reset();
  }
  if (!guard_->overwrites()) carry_pieces_of_failed();

  const MappedFile spool(spool_path_);
  const std::string_view table = old_table_ ? old_table_->bytes : "";
  const std::string header = header_.value_or("");
  std::vector<std::string_view> pieces;
  Index size = std::ssize(header);
  bool spool_is_whole = spool.bytes.starts_with(header);
  bool table_is_whole = old_table_ && table.starts_with(header);
  const auto take = [&](JournalEntry& entry, bool in_table) {
    if (entry.length > 0) {
      pieces.push_back((in_table ? table : spool.bytes).substr(entry.offset, entry.length));
      spool_is_whole = spool_is_whole && !in_table && entry.offset == size;
      table_is_whole = table_is_whole && in_table && entry.offset == size;
    }
    entry.offset = std::exchange(size, size + entry.length);
  };
  for (JournalEntry& entry : carried_) take(entry, true);
  for (std::size_t i = 0; i < in_table_.size(); ++i) take(request_.entries[i], in_table_[i]);

  const bool needs_table = has_results || is_shard;
  const bool is_current = table_is_whole && size == std::ssize(table) && fs::exists(path_);
  return conclude(header_, [&] {
    if (needs_table && !is_current && spool_is_whole && size == spool_size_) {
      if (spool_ && fsync(spool_->number()) != 0) fail_to_write(path_);
      fs::rename(spool_path_, path_);
    } else if (needs_table && !is_current) {
      OutputFile file(path_, spool_path_);
      file.write(header);
      for (const std::string_view piece : pieces) file.write(piece);
      file.commit_durably();
    }
    fs::remove(spool_path_);
  });
}

}  // namespace sonoflow
