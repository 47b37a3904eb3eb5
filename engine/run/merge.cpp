#include "engine/run/merge.hpp"

#include <mutex>
#include <set>

namespace sonoflow {
namespace {

struct Part {
  fs::path output;
  RunRecord run;
};

/// The journals that shards keep for this output.
std::vector<fs::path> shard_journals(const fs::path& output) {
  std::error_code error;
  if (!fs::is_directory(output, error)) {
    const fs::path journal = Journal::beside(output);
    return fs::exists(journal, error) ? std::vector{journal} : std::vector<fs::path>();
  }
  // A folder may also hold journals of an earlier division, or of the merged whole. The latest division counts.
  std::map<std::string, std::vector<fs::path>> by_count;
  std::pair<fs::file_time_type, std::string> latest{fs::file_time_type::min(), ""};
  for (const fs::path& path : Journal::all_in(output)) {
    const std::string name = path.filename().string();
    const std::string count = name == Journal::name_in_folder ? "" : name.substr(name.rfind('-'));
    by_count[count].push_back(path);
    if (!count.empty()) latest = std::max(latest, {fs::last_write_time(path), count});
  }
  return by_count[latest.second];
}

std::vector<Part> read_parts(const std::vector<std::string>& shards) {
  std::set<fs::path> failure_lists;  // which a pattern such as shard*.csv takes in too
  for (const std::string& shard : shards) failure_lists.insert(OutputPaths{shard}.failure_list());
  std::vector<Part> parts;
  for (const std::string& shard : shards) {
    if (failure_lists.contains(shard)) continue;
    const std::vector<fs::path> journals = shard_journals(shard);
    if (journals.empty()) {
      throw Error(fmt::format("{} is missing, or is not the output of `sonoflow run`: it has no journal{}", shard,
                              fs::is_directory(shard) ? ". If it holds several outputs, merge each on its own" : ""));
    }
    for (const fs::path& path : journals) {
      Journal journal = Journal::read(path);
      if (!journal.is_finished())
        throw Error(fmt::format("{} is unfinished ({}); run its command again", shard, path.string()));
      parts.push_back({shard, std::move(journal.runs.back())});
    }
  }
  return parts;
}

void check_parts(const std::vector<Part>& parts) {
  const Part& first = parts.at(0);
  const JournalHead& head = first.run.head;
  std::map<Index, const Part*> seen;
  for (const Part& part : parts) {
    const JournalHead& own = part.run.head;
    const std::string both = fmt::format("{} and {}", first.output.string(), part.output.string());
    if (own.task != head.task || own.per_input != head.per_input)
      throw Error(fmt::format("{} are from different models, graphs or writers", both));
    if (own.inputs != head.inputs || own.total != head.total)
      throw Error(fmt::format("{} are from different lists of inputs", both));
    if (own.shards != head.shards)
      throw Error(fmt::format("{} are shards of {} and of {}", both, head.shards, own.shards));
    if (const auto [earlier, is_new] = seen.try_emplace(own.shard, &part); !is_new)
      throw Error(fmt::format("{} and {} are both shard {}", earlier->second->output.string(), part.output.string(),
                              own.shard));
  }
  std::vector<Index> missing;
  for (Index shard = 0; shard < head.shards && missing.size() < 20; ++shard) {
    if (!seen.contains(shard)) missing.push_back(shard);
  }
  if (!missing.empty())
    throw Error(fmt::format("of {} shards, these are missing: {}", head.shards, fmt::join(missing, ", ")));
}

/// Where an input's result is.
struct Source {
  const Part* part;
  const JournalEntry* entry;

  fs::path own_file() const { return part->output / entry->output; }
};

/// For each input, in order. What a shard only carries from earlier runs stays there.
std::vector<Source> find_sources(const std::vector<Part>& parts) {
  std::vector<Source> sources;
  const std::optional<std::string>* header = nullptr;
  for (const Part& part : parts) {
    for (const JournalEntry& entry : part.run.entries) {
      if (entry.position != JournalEntry::carried) sources.push_back({&part, &entry});
    }
    if (!part.run.header) continue;
    if (header != nullptr && *header != part.run.header)
      throw Error(fmt::format("{} has other columns than the shards before it", part.output.string()));
    header = &part.run.header;
  }
  std::ranges::sort(sources, {}, [](const Source& source) { return source.entry->position; });
  bool is_whole = std::ssize(sources) == parts[0].run.head.total && !sources.empty();
  for (Index i = 0; is_whole && i < std::ssize(sources); ++i) is_whole = sources[i].entry->position == i;
  if (!is_whole)
    throw Error("the shards divided the inputs differently, as a file's size changed between them; run them again");
  return sources;
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  return fs::equivalent(a, b, error);
}

void check_tables(const std::vector<Part>& parts) {
  for (const Part& part : parts) {
    if (is_table_of(MappedFile(part.output).bytes, part.run)) continue;
    throw Error(fmt::format("{} no longer holds its output and nothing else; run that shard again with --overwrite",
                            part.output.string()));
  }
}

void check_files(const std::vector<Source>& sources, const fs::path& output) {
  parallel_for(std::ssize(sources), [&](Index i) {
    const auto& [part, entry] = sources[i];
    if (!entry->has_result()) return;
    const fs::path file = sources[i].own_file();
    const Scrutiny scrutiny = is_same_file(part->output, output) ? Scrutiny::ends : Scrutiny::whole;
    // The shard may have found the file corrected, and kept it.
    if (entry->kept.empty() ? is_file_of(*entry, file, digests_of(file, scrutiny)) : fs::exists(file)) return;
    throw Error(
        fmt::format("{} no longer holds its output for {}; run that shard again", part->output.string(), entry->file));
  });
}

void copy_pieces(const std::vector<Source>& sources, RunOutput& output) {
  std::map<const Part*, MappedFile> tables;
  for (JournalEntry* entry : output.pending()) {
    const auto& [part, original] = sources[entry->position];
    const std::string_view table = tables.try_emplace(part, part->output).first->second.bytes;
    constexpr Index most_at_once = Index{1} << 20;  // bytes; a piece may be larger than memory
    output.add(*entry, {.header = part->run.header});
    for (Index at = 0; at < original->length; at += most_at_once) {
      const Index count = std::min(most_at_once, original->length - at);
      output.add(*entry, {.bytes = std::string(table.substr(original->offset + at, count))});
    }
    output.end(*entry, {});
  }
}

void copy_files(const std::vector<Source>& sources, const fs::path& folder, RunOutput& output) {
  std::mutex mutex;
  parallel_for(std::ssize(output.pending()), [&](Index i) {
    JournalEntry& entry = *output.pending()[i];
    const Source& source = sources[entry.position];
    if (!entry.has_result() || is_same_file(source.part->output, folder)) return;
    Piece piece{.file = output.open_file(entry)};
    piece.file->write(MappedFile(source.own_file()).bytes);
    output.inspect(entry, piece);
    if (!entry.kept.empty()) piece.digests = {entry.length, entry.hash, entry.content};  // the copy is as changed
    const std::scoped_lock lock(mutex);
    output.end(entry, piece);
  });
}

}  // namespace

RunResult merge_shards(const std::vector<std::string>& shards, const fs::path& output, OutputGuard& guard) {
  const std::vector<Part> parts = read_parts(shards);
  check_parts(parts);
  const std::vector<Source> sources = find_sources(parts);
  const JournalHead& first = parts[0].run.head;
  if (first.per_input) {
    check_files(sources, output);
  } else {
    check_tables(parts);
  }

  OutputRequest request{.paths = {output, first.per_input},
                        .head = {.task = first.task,
                                 .inputs = first.inputs,
                                 .total = first.total,
                                 .own = first.total,
                                 .per_input = first.per_input},
                        .resumes = false};
  if (fs::exists(output) && !(first.per_input ? fs::is_directory(output) : fs::is_regular_file(output)))
    throw UsageError(
        fmt::format("-o must name a {0}, as each shard is a {0}", first.per_input ? "folder" : "regular file"));
  for (const Source& source : sources) {
    JournalEntry& entry = request.entries.emplace_back(*source.entry);
    if (!entry.has_result() && std::ranges::any_of(entry.notes, &Note::failed)) entry.kept.clear();  // the shard's
  }
  guard.protect(shards);

  const std::unique_ptr<RunOutput> merged = RunOutput::open(std::move(request), guard);
  merged->begin();
  if (first.per_input) {
    copy_files(sources, output, *merged);
  } else {
    copy_pieces(sources, *merged);
  }
  return summarize_outputs({merged->finish()});
}

}  // namespace sonoflow
