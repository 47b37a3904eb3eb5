#include "engine/run/run_output.hpp"

#include "common/csv.hpp"
#include "engine/run/folder_output.hpp"
#include "engine/run/input_identity.hpp"
#include "engine/run/table_output.hpp"
#include "engine/support/hash.hpp"
#include "engine/support/notify.hpp"

namespace sonoflow {
namespace {

/// Bytes go out as they come, and nothing is remembered.
class PipeOutput final : public RunOutput {
 public:
  explicit PipeOutput(OutputRequest request) : RunOutput(std::move(request)) {
    for (JournalEntry& entry : request_.entries) pending_.push_back(&entry);
  }

  void begin() override {
    if (!request_.head.per_input) pipe_.emplace(request_.paths.output);
  }

  bool add(JournalEntry& entry, const Piece& piece) override {
    if (!pipe_) return true;
    if (piece.header && header_ && piece.header != header_) return false;
    if (piece.header && !header_) pipe_->write(header_.emplace(*piece.header));
    pipe_->write(piece.bytes);
    entry.length += std::ssize(piece.bytes);
    return true;
  }

  void end(JournalEntry& /*entry*/, const Piece& last) override {
    if (last.file) last.file->commit();
  }

  void flush() override {
    if (pipe_) pipe_->flush();
  }

  OutputSummary finish() override {
    if (pipe_) pipe_->commit();
    return summary();
  }

 private:
  std::optional<OutputFile> pipe_;
  std::optional<std::string> header_;
};

/// Empty if there is nothing to tell.
std::string failure_list_of(const RunRecord& run) {
  std::string rows;
  for (const JournalEntry& entry : run.entries) {
    if (entry.position == JournalEntry::carried) continue;
    for (const Note& note : entry.notes) {
      rows += fmt::format("{},{},{},{},{},{}\n", csv_path(entry.file), note.failed ? "failed" : "warning",
                          csv_text(note.start), csv_text(note.end), csv_text(note.node), csv_text(note.cause));
    }
    if (!entry.kept.empty()) rows += fmt::format("{},kept,,,,{}\n", csv_path(entry.file), csv_text(entry.kept));
  }
  return rows.empty() ? "" : "file,status,start,end,node,cause\n" + rows;
}

Provenance provenance_of_failure_list(const fs::path& list, const Journal& journal) {
  if (std::error_code error; !fs::is_regular_file(list, error)) return Provenance::foreign();
  const MappedFile found(list);
  Provenance provenance = Provenance::foreign();
  for (const RunRecord& run : journal.runs) {
    const std::string written = run.finished ? failure_list_of(run) : "";
    if (written.empty()) continue;
    if (written == found.bytes) return Provenance::own();
    provenance = Provenance::changed();
  }
  return provenance;
}

}  // namespace

std::unique_ptr<RunOutput> RunOutput::open(OutputRequest request, const OutputGuard& guard) {
  if (request.paths.is_pipe()) return std::make_unique<PipeOutput>(std::move(request));
  if (request.head.per_input) return std::make_unique<FolderOutput>(std::move(request), guard);
  return std::make_unique<TableOutput>(std::move(request), guard);
}

std::shared_ptr<OutputFile> RunOutput::open_file(const JournalEntry& /*entry*/) const {
  return std::make_shared<OutputFile>(request_.paths.output);
}

OutputSummary RunOutput::summary() const {
  OutputSummary counted;
  for (const JournalEntry& entry : request_.entries) {
    counted.has_failed.push_back(entry.has_failed());
    counted.has_rows = counted.has_rows || entry.length > 0;
  }
  return counted;
}

JournaledOutput::JournaledOutput(OutputRequest request, const OutputGuard& guard)
    : RunOutput(std::move(request)), guard_(&guard), journal_(request_.paths.journal(), guard) {}

void JournaledOutput::begin() {
  const std::vector<RunRecord>& runs = journal_.earlier().runs;
  if (reused_ > 0) {
    notify::note(fmt::format("resuming: {} of {} files are already done", reused_, request_.entries.size()));
  } else if (request_.resumes && !runs.empty() && runs.back().head.task != request_.head.task) {
    notify::note("the model, graph, writer or sonoflow's numerics has changed, so every input is done again");
  }
  journal_.begin(request_.head);
}

std::vector<const Crash*> JournaledOutput::earlier_crashes(const JournalEntry& entry) const {
  std::vector<const Crash*> found;
  for (const RunRecord& run : journal_.earlier().runs) {
    if (run.head.task != request_.head.task) continue;
    for (const Crash& crash : run.crashes) {
      if (crash.path == entry.path && crash.size == entry.size && crash.modified == entry.modified)
        found.push_back(&crash);
    }
  }
  return found;
}

void JournaledOutput::adopt_result(const JournalEntry& earlier, JournalEntry& input) {
  input.task = earlier.task;
  input.offset = earlier.offset;
  input.length = earlier.length;
  input.hash = earlier.hash;
  input.content = earlier.content;
  input.written_by = earlier.written_by;
}

bool JournaledOutput::reuse(const JournalEntry& earlier, JournalEntry& input) {
  // A failure is tried again, as its cause may have passed.
  if (!request_.resumes || earlier.task != input.task || earlier.has_failed() || !is_unchanged(earlier, input))
    return false;
  adopt_result(earlier, input);
  input.notes = earlier.notes;
  ++reused_;
  return true;
}

void JournaledOutput::carry(const JournalEntry& earlier) {
  carried_.push_back(earlier);
  carried_.back().position = JournalEntry::carried;
}

void JournaledOutput::carry_for_failed(const JournalEntry& earlier, JournalEntry& input) {
  carry(earlier);
  input.kept = "the output still has its result of an earlier run; pass --overwrite to give that up";
}

fs::path JournaledOutput::set_aside(const fs::path& file, const std::vector<std::string_view>& pieces) const {
  RunningHash hash;
  for (const std::string_view piece : pieces) hash.add(piece);
  const fs::path copy = hidden_beside(file, fmt::format(".{:.8}.replaced", hash.digest()));
  if (is_occupied(copy)) return copy;  // by a run that was killed
  OutputFile saved(copy, request_.paths.journal());
  for (const std::string_view piece : pieces) saved.write(piece);
  saved.commit_durably();
  return copy;
}

void JournaledOutput::warn_of_superseded(const std::vector<const JournalEntry*>& entries, const fs::path& first_copy) {
  notify::warn(
      fmt::format("other audio has taken the place of recordings that were analysed earlier; the old {} are saved "
                  "beside the new, as in {}",
                  results_for(entries), first_copy.string()));
}

std::string JournaledOutput::results_for(const std::vector<const JournalEntry*>& entries) {
  const std::string others = entries.size() > 1 ? fmt::format(" and {} other recording(s)", entries.size() - 1) : "";
  return "results for " + entries[0]->path + others;
}

fs::path JournaledOutput::write_failure_list(const RunRecord& run) const {
  fs::path list = request_.paths.failure_list();
  const std::string objection = guard_->objection(list, provenance_of_failure_list(list, journal_.earlier()));
  if (!objection.empty()) {
    notify::warn("this run's failures and warnings are not listed: " + objection);
    return {};
  }
  const std::string text = failure_list_of(run);
  if (text.empty()) {
    if (std::error_code error; fs::is_regular_file(list, error)) fs::remove(list);
    return {};
  }
  OutputFile file(list, request_.paths.journal());
  file.write(text);
  file.commit();
  return list;
}

OutputSummary JournaledOutput::conclude(const std::optional<std::string>& header, const std::function<void()>& place) {
  OutputSummary counted = summary();
  counted.carried = std::ranges::count(carried_, request_.head.task, &JournalEntry::task);

  RunRecord run{request_.head, header, std::move(request_.entries), kept_crashes_};
  run.entries.insert(run.entries.begin(), carried_.begin(), carried_.end());
  journal_.announce(run);
  place();
  counted.failure_list = write_failure_list(run);
  journal_.finish();
  return counted;
}

}  // namespace sonoflow
