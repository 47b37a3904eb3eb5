#include "engine/batch/merge.hpp"

#include <set>

namespace sonoflow {
namespace {

struct Part {
  fs::path output;
  Journal journal;
};

std::vector<Part> read_parts(const std::vector<std::string>& shards) {
  std::set<fs::path> failure_lists;  // which a pattern such as shard*.csv takes in too
  for (const std::string& shard : shards) failure_lists.insert(Place{shard}.failure_list());
  std::vector<Part> parts;
  for (const std::string& shard : shards) {
    if (failure_lists.contains(shard)) continue;
    const std::vector<fs::path> journals = shard_journals(shard);
    if (journals.empty())
      throw Error("{} is missing, or is not the output of `sonoflow run`: it has no journal", shard);
    for (const fs::path& path : journals) {
      std::optional<Journal> journal = Journal::read(path);
      if (!journal || !journal->finished)
        throw Error("{} is unfinished ({}); run its command again", shard, path.string());
      parts.push_back({shard, std::move(*journal)});
    }
  }
  return parts;
}

void check_parts(const std::vector<Part>& parts) {
  const Part& first = parts.at(0);
  const JournalHead& head = first.journal.head;
  std::map<Index, const Part*> seen;
  for (const Part& part : parts) {
    const JournalHead& own = part.journal.head;
    const std::string both = fmt::format("{} and {}", first.output.string(), part.output.string());
    if (own.task != head.task || own.per_input != head.per_input)
      throw Error("{} are from different models, graphs or writers", both);
    if (own.inputs != head.inputs || own.total != head.total)
      throw Error("{} are from different lists of inputs", both);
    if (own.shards != head.shards) throw Error("{} are shards of {} and of {}", both, head.shards, own.shards);
    if (const auto [earlier, is_new] = seen.try_emplace(own.shard, &part); !is_new)
      throw Error("{} and {} are both shard {}", earlier->second->output.string(), part.output.string(), own.shard);
  }
  std::vector<Index> missing;
  for (Index shard = 0; shard < head.shards && missing.size() < 20; ++shard) {
    if (!seen.contains(shard)) missing.push_back(shard);
  }
  if (!missing.empty()) throw Error("of {} shards, these are missing: {}", head.shards, fmt::join(missing, ", "));
}

/// The whole run's journal; `origins` gets the part of each entry.
Journal join(const std::vector<Part>& parts, std::vector<const Part*>& origins) {
  Journal whole{parts[0].journal.head};
  std::multimap<Index, std::pair<const JournalEntry*, const Part*>> by_position;
  for (const Part& part : parts) {
    for (const JournalEntry& entry : part.journal.entries) by_position.insert({entry.position, {&entry, &part}});
    if (whole.header && part.journal.header && whole.header != part.journal.header)
      throw Error("{} has other columns than the shards before it", part.output.string());
    if (!whole.header) whole.header = part.journal.header;
  }
  for (const auto& [position, found] : by_position) {
    if (position != std::ssize(whole.entries)) break;
    whole.entries.push_back(*found.first);
    origins.push_back(found.second);
  }
  if (std::ssize(whole.entries) != whole.head.total || by_position.size() != whole.entries.size())
    throw Error("the shards divided the inputs differently, as a file's size changed between them; run them again");
  whole.head.own = whole.head.total;
  whole.head.shard = 0;
  whole.head.shards = 1;
  return whole;
}

[[noreturn]] void fail_as_changed(const Part& part, const JournalEntry& entry) {
  throw Error("{} no longer holds its output for {}; run that shard again", part.output.string(), entry.file);
}

void join_tables(Journal& whole, const std::vector<const Part*>& origins, const Place& place) {
  std::map<const Part*, MappedFile> tables;
  OutputFile file(place.output, place.journal());
  Index size = std::ssize(whole.header.value_or(""));
  file.write(whole.header.value_or(""));
  for (JournalEntry& entry : whole.entries) {
    const Part* part = origins[entry.position];
    const std::string_view table = tables.try_emplace(part, part->output).first->second.bytes;
    const std::string_view piece = table.substr(std::min<std::size_t>(entry.offset, table.size()), entry.length);
    if (digest(piece) != entry.hash) fail_as_changed(*part, entry);
    file.write(piece);
    entry.offset = std::exchange(size, size + std::ssize(piece));
  }
  if (whole.header) file.commit();
}

void join_folders(Journal& whole, const std::vector<const Part*>& origins, const Place& place) {
  const auto for_each_output = [&](const auto& body) {
    parallel_for(std::ssize(whole.entries), [&](Index i) {
      if (!whole.entries[i].has_failed()) body(whole.entries[i], *origins[i]);
    });
  };
  for_each_output([&](const JournalEntry& entry, const Part& part) {
    if (!FolderStore(part.output, "").keeps(entry)) fail_as_changed(part, entry);
  });
  for_each_output([&](const JournalEntry& entry, const Part& part) {
    if (fs::equivalent(part.output, place.output)) return;
    OutputFile file(place.output / entry.output, place.journal());
    file.write(MappedFile(part.output / entry.output).bytes);
    file.commit();
  });
  FolderStore(place.output, "").finish(whole.entries, std::ranges::all_of(whole.entries, &JournalEntry::has_failed));
}

}  // namespace

std::vector<fs::path> shard_journals(const fs::path& output) {
  std::error_code error;
  if (!fs::is_directory(output, error)) {
    const fs::path journal = Place{output}.journal();
    return fs::exists(journal, error) ? std::vector{journal} : std::vector<fs::path>();
  }
  // A folder may also hold journals of an earlier division, or of the merged whole. The latest division counts.
  std::map<std::string, std::vector<fs::path>> by_count;
  std::pair<fs::file_time_type, std::string> latest{fs::file_time_type::min(), ""};
  for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(output), {})) {
    const std::string name = path.filename().string();
    if (!name.starts_with(Place::folder_journal)) continue;
    const std::string count = name == Place::folder_journal ? "" : name.substr(name.rfind('-'));
    by_count[count].push_back(path);
    if (!count.empty()) latest = std::max(latest, {fs::last_write_time(path), count});
  }
  return by_count[latest.second];
}

Account merge_shards(const std::vector<std::string>& shards, const fs::path& output) {
  const std::vector<Part> parts = read_parts(shards);
  check_parts(parts);
  std::vector<const Part*> origins;
  Journal whole = join(parts, origins);
  const Place place{output, whole.head.per_input};
  if (!place.is_folder) refuse_to_overwrite({output}, shards);
  if (!place.is_folder && fs::exists(output) && !fs::is_regular_file(output))
    throw UsageError("-o must name a regular file, as the shards are files");
  OpenJournal journal(place.journal());
  (place.is_folder ? join_folders : join_tables)(whole, origins, place);
  place.write_failure_list(whole.entries);
  journal.finish(whole);
  return Account::of(whole.entries, place);
}

}  // namespace sonoflow
