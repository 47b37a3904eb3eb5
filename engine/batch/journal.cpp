#include "engine/batch/journal.hpp"

#include <sys/file.h>
#include <sys/stat.h>

#include <boost/algorithm/hex.hpp>
#include <boost/describe.hpp>
#include <boost/json.hpp>
#include <sonoflow/csv.hpp>

#include "engine/support/console.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/hash.hpp"

namespace sonoflow {

BOOST_DESCRIBE_STRUCT(Note, (), (failed, start, end, node, cause))
BOOST_DESCRIBE_STRUCT(JournalEntry, (), (position, file, size, modified, output, offset, length, hash, notes))
BOOST_DESCRIBE_STRUCT(JournalHead, (), (format, task, inputs, total, own, shard, shards, per_input))

namespace {

namespace json = boost::json;

std::string seal_of(std::string_view text) { return fmt::format("\t{:016x}\n", hash64(text)); }

std::string line_of(const json::value& value) {
  const std::string text = json::serialize(value);
  return text + seal_of(text);
}

std::string header_line(const std::string& header) { return line_of({{"header", boost::algorithm::hex(header)}}); }

bool is_sound(const JournalHead& head) {
  return head.own >= 0 && head.own <= head.total && head.shard >= 0 && head.shard < head.shards &&
         head.shards <= Shard::max_count;
}

/// An entry must not lead outside its output.
bool is_sound(const JournalEntry& entry) {
  const fs::path output = entry.output;
  return entry.position >= 0 && std::min(entry.offset, entry.length) >= 0 && entry.offset <= INT64_MAX - entry.length &&
         output.is_relative() && std::ranges::count(output, "..") == 0 && entry.output.find('\0') == std::string::npos;
}

/// False if the line makes no sense.
bool take_line(const json::value& value, std::optional<Journal>& journal) {
  const json::object& line = value.as_object();
  if (line.contains("format")) {
    if (line.at("format") != JournalHead().format) {
      throw Error(
          "a later sonoflow wrote the journal of this output, in format {}; use that one, or remove the journal",
          json::serialize(line.at("format")));
    }
    const auto head = json::value_to<JournalHead>(value);
    if (!is_sound(head) || (journal && head.task != journal->head.task)) return false;
    if (!journal) journal.emplace();
    journal->head = head;
    journal->finished = false;
  } else if (!journal) {
    return false;
  } else if (line.contains("header")) {
    journal->header = boost::algorithm::unhex(json::value_to<std::string>(line.at("header")));
  } else if (line.contains("finished")) {
    journal->finished = true;
  } else {
    auto entry = json::value_to<JournalEntry>(value);
    if (!is_sound(entry)) return false;
    journal->entries.push_back(std::move(entry));
  }
  return true;
}

Descriptor open_locked(const fs::path& path) {
  make_folder_of(path);
  for (;;) {
    const int number = open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (number < 0) fail_to_write(path);
    Descriptor file(number);
    if (flock(number, LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) console::warn("another sonoflow is writing this output; waiting for it to end");
      if (flock(number, LOCK_EX) != 0)
        console::warn(fmt::format("{} cannot be locked, so let only one process write there", path.string()));
    }
    struct stat held{}, named{};  // the process before this one may have replaced the file
    if (fstat(number, &held) == 0 && stat(path.c_str(), &named) == 0 && held.st_ino == named.st_ino) return file;
  }
}

}  // namespace

bool JournalEntry::has_failed() const { return std::ranges::any_of(notes, &Note::failed); }

std::optional<Journal> Journal::parse(std::string_view text, std::size_t& intact) {
  json::parse_options options;
  options.allow_invalid_utf8 = true;  // a file's name may be any bytes
  std::optional<Journal> journal;
  for (intact = 0; intact < text.size();) {
    const std::string_view rest = text.substr(intact), line = rest.substr(0, rest.find('\t'));
    const std::string seal = seal_of(line);
    try {
      if (!rest.substr(line.size()).starts_with(seal) || !take_line(json::parse(line, {}, options), journal)) break;
    } catch (const boost::system::system_error&) {
      break;
    } catch (const boost::algorithm::hex_decode_error&) {
      break;
    }
    intact += line.size() + seal.size();
  }
  return journal;
}

std::optional<Journal> Journal::read(const fs::path& path) {
  std::size_t intact = 0;
  if (std::error_code error; !fs::is_regular_file(path, error)) return std::nullopt;
  return parse(read_file(path, UINTMAX_MAX), intact);
}

fs::path Place::journal() const {
  return is_folder ? output / (folder_journal + shard.suffix()) : hidden_beside(output, ".journal");
}

fs::path Place::failure_list() const {
  return is_folder ? output / ("sonoflow-failures" + shard.suffix() + ".csv")
                   : fs::path(output.string() + ".failures.csv");
}

void Place::write_failure_list(const std::vector<JournalEntry>& entries) const {
  std::string rows;
  for (const JournalEntry& entry : entries) {
    for (const Note& note : entry.notes) {
      rows += fmt::format("{},{},{},{},{},{}\n", csv_path(entry.file), note.failed ? "failed" : "warning",
                          csv_text(note.start), csv_text(note.end), csv_text(note.node), csv_text(note.cause));
    }
  }
  if (rows.empty()) {
    fs::remove(failure_list());
    return;
  }
  OutputFile file(failure_list(), journal());
  file.write("file,status,start,end,node,cause\n" + rows);
  file.commit();
}

OpenJournal::OpenJournal(fs::path path) : path_(std::move(path)), file_(open_locked(path_)) {}

Journal OpenJournal::resume(const JournalHead& head) {
  std::size_t intact = 0;
  std::optional<Journal> old = Journal::parse(file_.read_rest(SIZE_MAX), intact);
  if (old && old->head.task != head.task) {
    console::note("the model, graph or writer has changed, so every input is done again");
    old.reset();
  }
  if (ftruncate(file_.number(), old ? static_cast<off_t>(intact) : 0) != 0) fail_to_write(path_);
  unwritten_ = line_of(json::value_from(head));
  flush();
  return old ? std::move(*old) : Journal{head};
}

void OpenJournal::add(const JournalEntry& entry) { unwritten_ += line_of(json::value_from(entry)); }
void OpenJournal::add_header(const std::string& header) { unwritten_ += header_line(header); }

void OpenJournal::flush() { write_all(file_.number(), std::exchange(unwritten_, ""), path_); }

void OpenJournal::finish(const Journal& journal) {
  OutputFile file(path_, path_);
  file.write(line_of(json::value_from(journal.head)));
  if (journal.header) file.write(header_line(*journal.header));
  for (const JournalEntry& entry : journal.entries) file.write(line_of(json::value_from(entry)));
  file.write(line_of({{"finished", true}}));
  file.commit();
}

}  // namespace sonoflow
