#include "engine/storage/journal.hpp"

#include <fmt/compile.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <boost/algorithm/hex.hpp>
#include <boost/describe.hpp>
#include <boost/json.hpp>
#include <climits>

#include "engine/support/errors.hpp"
#include "engine/support/hash.hpp"
#include "engine/support/notify.hpp"
#include "engine/support/threads.hpp"

namespace sonoflow {

BOOST_DESCRIBE_STRUCT(Note, (), (failed, start, end, node, cause))
BOOST_DESCRIBE_STRUCT(JournalEntry, (),
                      (position, file, path, size, modified, changed, sample, task, output, offset, length, hash,
                       content, written_by, kept, notes))
BOOST_DESCRIBE_STRUCT(JournalHead, (), (format, task, inputs, total, own, shard, shards, per_input))

namespace {

namespace json = boost::json;

/// The key of a line that holds the modification time that a journal of format 1 had before it was appended to.
constexpr const char* format_1_end = "format_1_until";

template <class Output>
Output write_seal(std::string_view text, Output output) {
  return fmt::format_to(output, FMT_COMPILE("\t{:016x}\n"), hash64(text));
}

std::string seal_of(std::string_view text) {
  std::string seal;
  write_seal(text, std::back_inserter(seal));
  return seal;
}

std::string line_of(const json::value& value) {
  const std::string text = json::serialize(value);
  return text + seal_of(text);
}

/// It builds the JSON on the stack, as a run writes two such lines for each input, one input at a time.
std::string entry_line(const JournalEntry& entry) {
  constexpr std::size_t usual_bytes = 4096;
  std::array<unsigned char, usual_bytes> stack;
  json::monotonic_resource memory(stack.data(), stack.size());
  return line_of(json::value_from(entry, &memory));
}

std::string header_line(const std::string& header) { return line_of({{"header", boost::algorithm::hex(header)}}); }

/// A Crash that owns nothing.
struct CrashView {
  std::string_view path;
  Index size, modified;
  std::string_view node;
  std::uint64_t plugin;
  int signal;
};

/// It is made without the heap, for a signal handler. Texts are in hexadecimal, which needs no escapes.
class CrashLine {
 public:
  explicit CrashLine(const CrashView& crash) {
    if (crash.path.size() + crash.node.size() > most_text_bytes) return;
    char* end = fmt::format_to(bytes_.data(), FMT_COMPILE(R"({{"crash":")"));
    end = boost::algorithm::hex(crash.path, end);
    end = fmt::format_to(end, FMT_COMPILE(R"(","size":{},"modified":{},"node":")"), crash.size, crash.modified);
    end = boost::algorithm::hex(crash.node, end);
    end = fmt::format_to(end, FMT_COMPILE(R"(","plugin":{},"signal":{}}})"), crash.plugin, crash.signal);
    end = write_seal({bytes_.data(), end}, end);
    size_ = end - bytes_.data();
  }

  /// Empty if the names are too long.
  std::string_view text() const { return {bytes_.data(), size_}; }

 private:
  static constexpr std::size_t most_text_bytes = std::size_t{2} * PATH_MAX, most_other_bytes = 256;

  std::array<char, 2 * most_text_bytes + most_other_bytes> bytes_{};
  std::size_t size_ = 0;
};

Crash crash_from(const json::object& line) {
  return {.path = boost::algorithm::unhex(json::value_to<std::string>(line.at("crash"))),
          .size = json::value_to<Index>(line.at("size")),
          .modified = json::value_to<Index>(line.at("modified")),
          .node = boost::algorithm::unhex(json::value_to<std::string>(line.at("node"))),
          .plugin = json::value_to<std::uint64_t>(line.at("plugin")),
          .signal = json::value_to<int>(line.at("signal"))};
}

bool is_sound(const JournalHead& head) {
  return head.own >= 0 && head.own <= head.total && head.shard >= 0 && head.shard < head.shards;
}

/// An entry must not lead outside its output.
bool is_sound(const JournalEntry& entry) {
  const fs::path output = entry.output;
  const bool stays_inside =
      output.is_relative() && std::ranges::count(output, "..") == 0 && entry.output.find('\0') == std::string::npos;
  return stays_inside && entry.position >= JournalEntry::carried && std::min(entry.offset, entry.length) >= 0 &&
         entry.offset <= INT64_MAX - entry.length;
}

/// Format 1 knew an input only by its name, which is taken to start from the current folder.
JournalEntry entry_from_format_1(json::object line, const JournalHead& head, Index modified) {
  const json::value defaults = json::value_from(JournalEntry());
  for (const auto& [key, value] : defaults.as_object()) line.emplace(key, value);
  auto entry = json::value_to<JournalEntry>(json::value(std::move(line)));
  entry.path = real_path(entry.file);
  entry.task = head.task;
  entry.written_by = head.per_input ? modified : 0;
  return entry;
}

bool take_head(const json::value& line, Journal& journal) {
  const json::value& format = line.at("format");
  if (format != 1 && format != JournalHead().format) {
    throw Error(fmt::format(
        "a later sonoflow wrote the journal of this output, in format {}; use that one, or remove the journal",
        json::serialize(format)));
  }
  RunRecord run{json::value_to<JournalHead>(line)};
  if (!is_sound(run.head)) return false;
  if (run.head.format == 1 && !journal.runs.empty()) run.header = journal.runs.back().header;  // it was not repeated
  journal.runs.push_back(std::move(run));
  return true;
}

/// False if the line makes no sense.
bool take_line(const json::value& value, Journal& journal) {
  const json::object& line = value.as_object();
  if (line.contains("format")) return take_head(value, journal);
  if (journal.runs.empty()) return false;

  RunRecord& run = journal.runs.back();
  if (line.contains("header")) {
    run.header = boost::algorithm::unhex(json::value_to<std::string>(line.at("header")));
  } else if (line.contains("crash")) {
    run.crashes.push_back(crash_from(line));
  } else if (line.contains("finished")) {
    run.finished = true;
  } else if (line.contains(format_1_end)) {
    const auto until = json::value_to<Index>(line.at(format_1_end));
    for (RunRecord& earlier : journal.runs) {
      for (JournalEntry& entry : earlier.entries) entry.written_by = std::min(entry.written_by, until);
    }
  } else {
    JournalEntry entry = run.head.format == 1 ? entry_from_format_1(line, run.head, journal.modified)
                                              : json::value_to<JournalEntry>(value);
    if (!is_sound(entry)) return false;
    run.entries.push_back(std::move(entry));
  }
  return true;
}

/// Whether `path` still names the open file.
bool is_named(const Descriptor& file, const fs::path& path) {
  struct stat held{}, named{};
  return fstat(file.number(), &held) == 0 && stat(path.c_str(), &named) == 0 && held.st_ino == named.st_ino;
}

Descriptor open_locked(const fs::path& path) {
  make_folder_of(path);
  for (;;) {
    const int number = open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (number < 0) fail_to_write(path);
    Descriptor file(number);
    if (flock(number, LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) notify::warn("another sonoflow is writing this output; waiting for it to end");
      if (flock(number, LOCK_EX) != 0)
        notify::warn(fmt::format("{} cannot be locked, so let only one process write there", path.string()));
    }
    if (is_named(file, path)) return file;  // or else the process before this one has replaced it
  }
}

/// Also true of what a crash leaves of one: a part of its first line, or zeros.
bool starts_as_journal(std::string_view text) {
  constexpr std::string_view start = R"({"format":)";
  return start.starts_with(text.substr(0, start.size())) || text.find_first_not_of('\0') == std::string_view::npos;
}

}  // namespace

bool JournalEntry::has_failed() const {
  return std::ranges::any_of(notes, &Note::failed) || (hash.empty() && !kept.empty());
}

std::vector<fs::path> Journal::all_in(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (const fs::path& path : fs::directory_iterator(folder, error)) {
    if (path.filename().native().starts_with(name_in_folder)) paths.push_back(path);
  }
  std::ranges::sort(paths);
  return paths;
}

Journal Journal::parse(std::string_view text, Index modified) {
  json::parse_options options;
  options.allow_invalid_utf8 = true;  // a file's name may be any bytes
  Journal journal{.runs = {}, .modified = modified};
  while (journal.intact_bytes < text.size()) {
    const std::string_view rest = text.substr(journal.intact_bytes);
    const std::string_view line = rest.substr(0, rest.find('\t'));
    const std::string seal = seal_of(line);
    try {
      if (!rest.substr(line.size()).starts_with(seal) || !take_line(json::parse(line, {}, options), journal)) break;
    } catch (const boost::system::system_error&) {
      break;
    } catch (const boost::algorithm::hex_decode_error&) {
      break;
    }
    journal.intact_bytes += line.size() + seal.size();
  }
  return journal;
}

Journal Journal::read(const fs::path& path) {
  // Through one descriptor, since another shard may replace its journal at any moment.
  const int number = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (number < 0) return {};
  const Descriptor file(number);
  return parse(file.read_rest(SIZE_MAX), file_status(path).value_or(FileStatus()).modified);
}

OpenJournal::OpenJournal(fs::path path, const OutputGuard& guard) : path_(std::move(path)), file_(open_locked(path_)) {
  const std::string text = file_.read_rest(SIZE_MAX);
  if (!starts_as_journal(text)) guard.require(path_, Provenance::foreign());
  earlier_ = Journal::parse(text, file_status(path_).value_or(FileStatus()).modified);
}

OpenJournal::~OpenJournal() {
  if (lseek(file_.number(), 0, SEEK_END) == 0 && is_named(file_, path_)) unlink(path_.c_str());
}

void OpenJournal::begin(const JournalHead& head) {
  if (ftruncate(file_.number(), static_cast<off_t>(earlier_.intact_bytes)) != 0) fail_to_write(path_);
  if (!earlier_.runs.empty() && earlier_.runs.back().head.format == 1)
    unwritten_ += line_of({{format_1_end, earlier_.modified}});
  unwritten_ += line_of(json::value_from(head));
  flush();
}

void OpenJournal::add(const JournalEntry& entry) { unwritten_ += entry_line(entry); }

void OpenJournal::add_header(const std::string& header) { unwritten_ += header_line(header); }

void OpenJournal::flush() { write_all(file_.number(), std::exchange(unwritten_, ""), path_); }

bool OpenJournal::add_crash(const JournalEntry& input, const Activity& activity, int signal) const noexcept {
  const CrashLine line({.path = input.path,
                        .size = input.size,
                        .modified = input.modified,
                        .node = activity.node,
                        .plugin = hash64(activity.plugin_version),
                        .signal = signal});
  const std::string_view text = line.text();
  return !text.empty() && write(file_.number(), text.data(), text.size()) == std::ssize(text);
}

void OpenJournal::announce(const RunRecord& run) {
  flush();
  announced_ = line_of(json::value_from(run.head));
  if (run.header) announced_ += header_line(*run.header);
  std::vector<std::string> lines(run.entries.size());
  parallel_for(std::ssize(lines), [&](Index i) { lines[i] = entry_line(run.entries[i]); });
  for (const std::string& line : lines) announced_ += line;
  for (const auto& [path, size, modified, node, plugin, signal] : run.crashes)
    announced_ += CrashLine({path, size, modified, node, plugin, signal}).text();
  announced_ += line_of({{"finished", true}});
  write_all(file_.number(), announced_, path_);
}

void OpenJournal::finish() {
  OutputFile file(path_, path_);
  file.write(announced_);
  file.commit();
}

}  // namespace sonoflow
