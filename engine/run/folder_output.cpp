#include "engine/run/folder_output.hpp"

#include <ranges>
#include <unordered_set>

#include "engine/run/input_identity.hpp"
#include "engine/support/notify.hpp"

namespace sonoflow {
namespace {

bool holds_only_zeros(const fs::path& file) {
  const MappedFile mapped(file);
  return !mapped.bytes.empty() && mapped.bytes.find_first_not_of('\0') == std::string_view::npos;
}

}  // namespace

FolderOutput::FolderOutput(OutputRequest request, const OutputGuard& guard)
    : JournaledOutput(std::move(request), guard),
      folder_(request_.paths.is_folder ? request_.paths.output : request_.paths.output.parent_path()) {
  add_claims(journal_.earlier(), [](const std::string&) { return true; });
  examine_all();
  if (request_.paths.is_folder) add_other_journals();

  std::vector<const JournalEntry*> entries;
  std::erase_if(stored_, [](const auto& each) { return each.second.condition == Condition::missing; });
  for (const StoredFile& stored : std::views::values(stored_)) entries.push_back(stored.entry);
  const std::vector<Index> inputs = find_inputs(entries, request_.entries);
  auto input = inputs.begin();
  for (StoredFile& stored : std::views::values(stored_)) stored.input = *input++;

  for (Index i = 0; i < std::ssize(request_.entries); ++i) decide(request_.entries[i], i);
  refuse_to_mix();
}

void FolderOutput::add_claims(const Journal& journal, const std::function<bool(const std::string&)>& matters) {
  for (const RunRecord& run : journal.runs) {
    for (const JournalEntry& entry : run.entries) {
      if (run.head.per_input && entry.has_result() && matters(entry.output))
        stored_[entry.output].claims.push_back({&journal, &run, &entry});
    }
  }
}

/// Shards may share a folder, and divide the inputs anew each time, so another journal may know a file.
void FolderOutput::add_other_journals() {
  // A shard reads the others' journals, which may be long, only for files of its own that it cannot explain.
  const bool is_whole = request_.paths.shard.is_whole();
  std::unordered_set<std::string_view> unexplained;
  if (!is_whole) {
    for (const JournalEntry& input : request_.entries) {
      const auto stored = stored_.find(input.output);
      const bool is_known = stored != stored_.end() && stored->second.condition == Condition::unchanged;
      if (!is_known && is_occupied(path_of(input.output))) unexplained.insert(input.output);
    }
    if (unexplained.empty()) return;
  }
  for (const fs::path& path : Journal::all_in(folder_)) {
    if (path.filename() == request_.paths.journal().filename()) continue;
    add_claims(other_journals_.emplace_back(Journal::read(path)),
               [&](const std::string& name) { return is_whole || unexplained.contains(name); });
  }
  if (!other_journals_.empty()) examine_all();
}

void FolderOutput::examine_all() {
  std::vector<std::pair<const std::string, StoredFile>*> all;
  for (auto& each : stored_) all.push_back(&each);
  // With --overwrite an edited file is made again, so every edit must show.
  const Scrutiny scrutiny = guard_->overwrites() ? Scrutiny::whole : Scrutiny::ends;
  parallel_for(std::ssize(all), [&](Index i) {
    std::vector<Claim>& claims = all[i]->second.claims;
    std::ranges::stable_sort(claims, {}, [](const Claim& claim) { return claim.journal->modified; });
    examine(all[i]->first, all[i]->second, scrutiny);
  });
}

void FolderOutput::examine(const std::string& name, StoredFile& stored, Scrutiny scrutiny) const {
  const fs::path file = path_of(name);
  const Claim& latest = stored.claims.back();
  stored.entry = latest.entry;
  // The ends do not tell two results apart that differ only in the middle, nor show an edit there that is known.
  const auto is_in_doubt = [&](const Claim& claim) {
    return claim.entry->content != latest.entry->content || !claim.entry->kept.empty();
  };
  const FileDigests digests =
      digests_of(file, std::ranges::any_of(stored.claims, is_in_doubt) ? Scrutiny::whole : scrutiny);
  if (digests.ends.empty()) {
    stored.condition = is_occupied(file) ? Condition::changed : Condition::missing;
    return;
  }
  for (const Claim& claim : std::views::reverse(stored.claims)) {
    if (!is_file_of(*claim.entry, file, digests)) continue;
    stored.entry = claim.entry;
    stored.condition = Condition::unchanged;
    return;
  }
  // A person may empty a track too, but not before the journal's last line of a run that never ended.
  const bool was_never_stored = digests.length == 0 && !latest.run->finished &&
                                file_status(file).value_or(FileStatus()).modified <= latest.journal->modified;
  stored.condition = was_never_stored || holds_only_zeros(file) ? Condition::wiped : Condition::changed;
}

Provenance FolderOutput::provenance_of(const StoredFile* stored) const {
  if (stored == nullptr) return Provenance::foreign();
  return stored->condition == Condition::changed ? Provenance::changed() : Provenance::own();
}

Provenance FolderOutput::provenance_now(const std::string& name) const {
  const auto found = stored_.find(name);
  if (found == stored_.end()) return provenance_of(nullptr);
  StoredFile now{found->second.claims};
  examine(name, now, Scrutiny::whole);
  return provenance_of(&now);
}

void FolderOutput::decide(JournalEntry& input, Index position) {
  const auto found = stored_.find(input.output);
  StoredFile* stored = found == stored_.end() ? nullptr : &found->second;
  const fs::path file = path_of(input.output);
  if (stored != nullptr && stored->condition != Condition::wiped && stored->input == no_input)
    guard_->require(file, Provenance::other_results(results_for({stored->entry})));

  const bool is_own_result =
      stored != nullptr && stored->condition == Condition::unchanged && stored->input == position;
  if (is_own_result && reuse(*stored->entry, input)) {
    stored->is_taken = true;
    return;
  }
  const std::string objection = guard_->objection(file, provenance_of(stored));
  if (objection.empty()) return pending_.push_back(&input);
  if (!request_.paths.is_folder) throw UsageError(objection);
  keep(input, objection);
}

/// A corrected result still counts as the input's. A stranger's file, or one about other audio, leaves it with none.
void FolderOutput::keep(JournalEntry& input, const std::string& objection) {
  const auto found = stored_.find(input.output);
  if (found == stored_.end() || has_other_content(*found->second.entry, input)) {
    adopt_result(JournalEntry{.file = "", .task = input.task}, input);
  } else {
    adopt_result(*found->second.entry, input);
    input.notes = found->second.entry->notes;
    found->second.is_taken = true;
  }
  // The failure list must not depend on how the folder was named, so it gives the name in the folder.
  const std::string path = path_of(input.output);
  input.kept = objection.starts_with(path) ? input.output + objection.substr(path.size()) : objection;
}

bool FolderOutput::has_own_format(const std::string& name) const {
  if (request_.entries.empty()) return false;
  // Such as ".npy", or ".labels.txt", since "txt" alone says too little.
  const auto format_of = [](const fs::path& path) {
    return (path.extension() == ".txt" ? path.stem().extension().string() : "") + path.extension().string();
  };
  return format_of(name) == format_of(request_.entries[0].output);
}

bool FolderOutput::is_of_other_run(const std::string& name, const StoredFile& stored) const {
  return request_.paths.shard.is_whole() && stored.input == no_input && stored.condition == Condition::unchanged &&
         stored.entry->task != request_.head.task && has_own_format(name);
}

void FolderOutput::refuse_to_mix() const {
  for (const auto& [name, stored] : stored_) {
    if (is_of_other_run(name, stored))
      guard_->require(path_of(name), Provenance::other_results("a result of another model, graph or version"));
  }
  const auto is_blocked = [](const JournalEntry& input) { return !input.kept.empty() && !input.has_result(); };
  if (request_.resumes && request_.paths.shard.is_whole() && std::ranges::all_of(request_.entries, is_blocked))
    guard_->require(path_of(request_.entries[0].output), provenance_now(request_.entries[0].output));
}

void FolderOutput::set_aside_superseded() const {
  if (guard_->overwrites()) return;
  std::vector<const JournalEntry*> entries;
  fs::path first_copy;
  for (const auto& [name, stored] : stored_) {
    if (stored.condition != Condition::unchanged || stored.input == no_input || !has_own_format(name)) continue;
    if (!has_other_content(*stored.entry, request_.entries[stored.input])) continue;
    const fs::path copy = set_aside(path_of(name), {MappedFile(path_of(name)).bytes});
    if (entries.empty()) first_copy = copy;
    entries.push_back(stored.entry);
  }
  if (!entries.empty()) warn_of_superseded(entries, first_copy);
}

void FolderOutput::warn_of_stranded_corrections() const {
  for (const auto& [name, stored] : stored_) {
    if (stored.condition != Condition::changed || stored.input == no_input || !has_own_format(name)) continue;
    const JournalEntry& input = request_.entries[stored.input];
    if (input.output == name || !input.kept.empty()) continue;
    notify::warn(fmt::format("{} holds corrections for the recording that is now {}, but its result, {}, does not",
                             path_of(name).string(), input.file, path_of(input.output).string()));
  }
}

void FolderOutput::begin() {
  set_aside_superseded();
  warn_of_stranded_corrections();
  JournaledOutput::begin();
  const auto is_kept = [](const JournalEntry& input) { return !input.kept.empty(); };
  const auto first = std::ranges::find_if(request_.entries, is_kept);
  if (first == request_.entries.end()) return;
  const Index others = std::ranges::count_if(request_.entries, is_kept) - 1;
  notify::warn(fmt::format("in {}, {}{}", folder_.string(), first->kept,
                           others > 0 ? fmt::format(" ({} other file(s) are kept too)", others) : ""));
}

std::shared_ptr<OutputFile> FolderOutput::open_file(const JournalEntry& entry) const {
  return std::make_shared<OutputFile>(path_of(entry.output), request_.paths.journal());
}

void FolderOutput::inspect(const JournalEntry& entry, Piece& piece) const {
  const bool is_regular = piece.file->is_regular();
  const fs::path& written = piece.file->close();
  if (!is_regular) {
    piece.digests = {};
    return;
  }
  if (piece.digests.ends.empty()) piece.digests = digests_of(written, Scrutiny::whole);
  if (piece.digests.ends.empty()) fail_to_write(path_of(entry.output));
  // Someone may have saved a file under this name since the run began.
  piece.objection = guard_->objection(path_of(entry.output), provenance_now(entry.output));
}

void FolderOutput::end(JournalEntry& entry, const Piece& last) {
  if (!last.objection.empty()) {
    notify::warn(last.objection);
    keep(entry, last.objection);
  }
  if (!last.file || !last.objection.empty()) return journal_.add(entry);

  JournalEntry written = entry;
  written.length = last.digests.length;
  written.hash = last.digests.ends;
  written.content = last.digests.content;
  written.written_by = 0;
  journal_.add(written);
  journal_.flush();
  last.file->commit();
  entry = std::move(written);
  if (const auto found = stored_.find(entry.output); found != stored_.end()) found->second.is_taken = true;
}

OutputSummary FolderOutput::finish() {
  std::unordered_set<std::string_view> new_results;
  for (const JournalEntry& input : request_.entries) {
    if (input.has_result()) new_results.insert(input.output);
  }
  for (const auto& [name, stored] : stored_) {
    if (stored.is_taken || new_results.contains(name)) continue;
    JournalEntry* input = stored.input != no_input && has_own_format(name) ? &request_.entries[stored.input] : nullptr;
    // It has been made again under another name, because other inputs gave the folder another root.
    const bool is_replaced = input != nullptr && input->has_result() && input->kept.empty();
    // If its input is only missing, it may be all that is left.
    const bool is_stale = input != nullptr && !input->has_result() && input->size != JournalEntry::missing;
    const bool is_given_up = guard_->overwrites() && (is_stale || is_of_other_run(name, stored));
    const bool may_go = stored.condition != Condition::changed && (is_replaced || is_given_up);
    if (may_go && guard_->objection(path_of(name), provenance_now(name)).empty()) {
      fs::remove(path_of(name));
    } else if (input != nullptr && !input->has_result() && input->kept.empty()) {
      carry_for_failed(*stored.entry, *input);
    } else {
      carry(*stored.entry);
    }
  }
  return conclude(std::nullopt, [] {});
}

}  // namespace sonoflow
