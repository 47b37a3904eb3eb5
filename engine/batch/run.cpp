#include "engine/batch/run.hpp"

#include <sys/stat.h>

#include <unordered_map>

#include "engine/support/console.hpp"

namespace sonoflow {
namespace {

std::string extension_of(const NodeType& sink) { return '.' + words_of(sink.extensions).at(0); }

bool is_pipe(const fs::path& output) {
  std::error_code error;
  return output.empty() || fs::is_other(output, error);
}

/// Before it is read, so that a change during the run shows next time. The size is -1 if it is missing.
void stamp(JournalEntry& entry) {
  struct stat status{};
  const bool found = stat(entry.file.c_str(), &status) == 0;
  entry.size = found ? status.st_size : -1;
  entry.modified = found ? static_cast<Index>(static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000U +
                                              status.st_mtim.tv_nsec)
                         : 0;
}

}  // namespace

Account Account::of(const std::vector<JournalEntry>& entries, const Place& place) {
  Account account;
  for (const JournalEntry& entry : entries) {
    ++(entry.has_failed() ? account.failed : account.done);
    account.has_rows = account.has_rows || entry.length > 0;
    if (!entry.notes.empty() && !is_pipe(place.output)) account.failure_list = place.failure_list();
  }
  return account;
}

Place Run::place_of(const GraphNode& sink, const Inputs& inputs, const fs::path& output, Shard shard) {
  const std::string extension = extension_of(*sink.type);
  if (sink.type->has(SONO_FILE_PER_INPUT)) {
    if (output.empty()) throw UsageError("{} output is a file for each input; name a folder with -o", extension);
    const bool one_file =
        inputs.paths.size() == 1 && shard.is_whole() && output.extension() == fs::path("a" + extension).extension();
    return {output, !one_file, shard};
  }
  if (fs::is_directory(output) || (!output.empty() && !output.has_filename()))
    throw UsageError("{} is a folder, but {} output is one file", output.string(), extension);
  if (!shard.is_whole() && !sink.type->has(SONO_STREAMS))
    throw UsageError("shards of {} could not be merged, since it does not declare SONO_STREAMS", sink.type->name);
  return {output, false, shard};
}

Run::Run(Programs& programs, const GraphNode& sink, const Inputs& inputs, const fs::path& output, Shard shard)
    : programs_(&programs),
      writer_(&sink),
      sink_(sink, programs.model().labels),
      place_(place_of(sink, inputs, output, shard)) {
  const bool per_input = sink.type->has(SONO_FILE_PER_INPUT);
  const std::vector<fs::path> names =
      place_.is_folder ? inputs.mirrored(extension_of(*sink.type)) : std::vector<fs::path>();
  std::vector<fs::path> written{output, place_.failure_list(), place_.journal()};
  for (const Index position : shard.share(inputs)) {
    JournalEntry& entry = content_.entries.emplace_back(position, inputs.paths[position]);
    if (per_input) entry.output = place_.is_folder ? names[position].string() : output.filename().string();
    if (place_.is_folder) written.push_back(output / entry.output);
  }
  inputs.refuse_to_overwrite(written);

  if (is_pipe(output) || (!per_input && !sink.type->has(SONO_STREAMS))) {
    store_ = std::make_unique<DirectStore>(output);
    for (JournalEntry& entry : content_.entries) pending_.push_back(&entry);
    return;
  }
  const std::string writer = fmt::format("{} {} {}", sink.type->name, to_toml(sink.type->declared(), sink.settings),
                                         sink.type->is_bundled ? "" : sink.type->build());
  resume({.task = digest(programs.digest() + writer),
          .inputs = digest(fmt::format("{}", fmt::join(inputs.paths, std::string_view("\0", 1)))),
          .total = std::ssize(inputs.paths),
          .own = std::ssize(content_.entries),
          .shard = shard.index,
          .shards = shard.count,
          .per_input = per_input});
}

void Run::resume(const JournalHead& head) {
  content_.head = head;
  Journal earlier = journal_.emplace(place_.journal()).resume(head);
  if (head.per_input) {
    store_ =
        std::make_unique<FolderStore>(place_.is_folder ? place_.output : place_.output.parent_path(), place_.journal());
  } else {
    store_ = std::make_unique<TableStore>(place_.output, earlier.header);
  }
  parallel_for(head.own, [&](Index i) { stamp(content_.entries[i]); });
  std::unordered_map<std::string_view, JournalEntry*> latest;
  for (JournalEntry& entry : earlier.entries) latest[entry.file] = &entry;
  for (JournalEntry& entry : content_.entries) {
    JournalEntry* old = latest.contains(entry.file) ? latest[entry.file] : nullptr;
    if (old != nullptr) old->position = entry.position;
    // A failure is tried again, as its cause may have passed.
    if (old != nullptr && !old->has_failed() && old->size == entry.size && old->modified == entry.modified &&
        old->output == entry.output && store_->keeps(*old)) {
      entry = *old;
    } else {
      pending_.push_back(&entry);
    }
  }
}

void note_result(const ClipResult& result, const std::optional<NodeError>& error, const std::string& reader,
                 JournalEntry& entry) {
  constexpr std::size_t most_notes = 1000;  // for one file; further failures widen the last
  for (const std::string& remark : result.remarks) {
    if (std::ranges::count(entry.notes, remark, &Note::cause) > 0) continue;
    entry.notes.push_back({.node = reader, .cause = remark});
    console::warn(entry.file + ": " + remark);
  }
  if (!error) return;
  if (!entry.has_failed()) console::error(fmt::format("{}: {}", entry.file, error->what()));
  Note note{.failed = true, .node = error->node, .cause = error->cause};
  if (result.spec != nullptr) {
    note.start = seconds_text(result.first_sample, *result.recording);
    note.end = seconds_text(result.end_sample, *result.recording);
  }
  Note* last = entry.notes.empty() || !entry.notes.back().failed ? nullptr : &entry.notes.back();
  if (last != nullptr && (entry.notes.size() >= most_notes || (last->cause == note.cause && last->end == note.start))) {
    last->end = note.end;
  } else {
    entry.notes.push_back(note);
  }
}

Delivery Run::prepare(const ClipResult& result, std::unique_ptr<FileWriter>& writer) {
  const auto* folder = dynamic_cast<const FolderStore*>(store_.get());
  const NodeType& type = *writer_->type;
  const bool parallel = type.has(SONO_FILE_PER_INPUT)
                            ? folder != nullptr && (type.has(SONO_STREAMS) || type.has(SONO_PARALLEL))
                            : type.has(SONO_STREAMS);
  if (!parallel) return [&] { take(result, [&] { return sink_.pass(result, *store_); }); };
  if (result.starts_file) writer = std::make_unique<FileWriter>(*writer_, programs_->model().labels, folder);
  Piece piece = writer->write(result, *pending_[result.file]);
  if (result.ends_file) writer.reset();
  if (folder != nullptr) return [&, error = std::move(piece.error)] { record(result, error); };
  return [&, piece = std::move(piece)] { take(result, [&] { return append(result, piece); }); };
}

std::optional<NodeError> Run::append(const ClipResult& result, const Piece& piece) {
  if (result.starts_file) header_differs_ = false;
  if (piece.header && !store_->write_header(*piece.header)) {
    header_differs_ = true;
    return sink_.other_header();
  }
  if (!header_differs_) store_->write(piece.bytes);
  return piece.error;
}

void Run::take(const ClipResult& result, const std::function<std::optional<NodeError>()>& write) {
  JournalEntry& entry = *pending_[result.file];
  if (result.starts_file) store_->begin(entry);
  const bool had_header = store_->header.has_value(), per_input = writer_->type->has(SONO_FILE_PER_INPUT);
  const std::optional<NodeError> error = write();
  has_rows_ = has_rows_ || (!error && !per_input);
  if (journal_ && !had_header && store_->header) journal_->add_header(*store_->header);
  if (result.ends_file && !(per_input && (error || entry.has_failed()))) store_->end(entry);
  record(result, error);
}

void Run::record(const ClipResult& result, const std::optional<NodeError>& error) {
  JournalEntry& entry = *pending_[result.file];
  note_result(result, error, programs_->model().graph.nodes[0].name, entry);
  if (result.ends_file && journal_) journal_->add(entry);
  // A kill loses at most this much work, besides the file in hand.
  if (const auto now = std::chrono::steady_clock::now(); now - flushed_ > std::chrono::milliseconds(10)) {
    flushed_ = now;
    store_->flush();
    if (journal_) journal_->flush();
  }
}

Account Run::complete() {
  const Index done_before = std::ssize(content_.entries) - std::ssize(pending_);
  if (done_before > 0)
    console::note(fmt::format("resuming: {} of {} files are already done", done_before, content_.entries.size()));
  std::vector<std::string> paths;
  for (const JournalEntry* entry : pending_) paths.push_back(entry->file);
  {
    console::Progress progress("run", std::ssize(paths), "files");
    std::vector<std::unique_ptr<FileWriter>> writers(paths.size());
    const auto write = [&](const ClipResult& result) -> Delivery {
      if (result.ends_file) progress.advance(1);
      return prepare(result, writers[result.file]);
    };
    stream_by_file(*programs_, paths, write, {.in_blocks = writer_->type->has(SONO_STREAMS)});
  }
  if (journal_) journal_->flush();

  Account account = Account::of(content_.entries, place_);
  account.has_rows = account.has_rows || has_rows_;
  store_->finish(content_.entries, account.done == 0 && !account.has_rows && place_.shard.is_whole());
  if (!is_pipe(place_.output)) place_.write_failure_list(content_.entries);
  content_.header = store_->header;
  if (journal_) journal_->finish(content_);
  return account;
}

}  // namespace sonoflow
