#include "engine/data/annotations.hpp"

#include <boost/algorithm/string/split.hpp>
#include <boost/regex.hpp>
#include <charconv>
#include <cmath>
#include <set>

#include "engine/data/inputs.hpp"
#include "engine/data/table.hpp"
#include "engine/support/console.hpp"

namespace sonoflow {
namespace {

const ColumnNames raven_begin{"begin_time_(s)"}, raven_end{"end_time_(s)"};
const ColumnNames raven_label{"annotation",   "label", "species",   "common_name",
                              "species_code", "class", "call_type", "tags"};

bool is_raven(const std::string& text) {
  return lower_case(text.substr(0, 10'000)).find("begin time (s)") != std::string::npos;
}

bool is_audacity(const std::string& text) {
  static const boost::regex first_line(R"(\s*\d+([.,]\d*)?\t\d+([.,]\d*)?(\t|\s*$))");
  return boost::regex_search(text, first_line, boost::match_continuous);
}

/// a for a.txt, a.labels.txt, a.selections.txt and Raven's own a.Table.1.selections.txt.
std::string recording_stem(const fs::path& table) {
  static const boost::regex ending(R"((\.table\.\d+)?(\.selections|\.labels)?\.txt$)", boost::regex::icase);
  return boost::regex_replace(table.string(), ending, "");
}

void read_audacity(const fs::path& path, const std::string& text, const std::string& recording,
                   std::vector<Annotation>& found) {
  std::istringstream lines(text);
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    const std::string origin = fmt::format("{}:{}", path.string(), ++number);
    if (trimmed(line).empty() || line.starts_with('\\')) continue;  // the frequencies of the label above
    std::vector<std::string> cells;
    boost::split(cells, line, boost::is_any_of("\t"));
    if (cells.size() < 3 || trimmed(cells[2]).empty())
      throw Error("{}: needs a start, an end and a label, with tabs between", origin);
    const Span span = make_span(parse_seconds(cells[0], origin), parse_seconds(cells[1], origin), origin);
    found.push_back({{recording, {}, recording, span}, {trimmed(cells[2])}});
  }
}

/// A table of several files names each row's own, and where the row starts in it.
void read_raven(const fs::path& path, const std::string& recording, const DataOptions& options,
                std::vector<Annotation>& found) {
  const Table table(path, {raven_begin, raven_end}, {}, true);
  const auto label =
      options.label_column.empty() ? table.find(raven_label) : table.require(column_key(options.label_column));
  const auto file = table.find({"begin_file", "begin_path"}), offset = table.find({"file_offset_(s)"});
  std::set<std::string> files;
  for (const TableRow& row : table.rows()) {
    if (!label)
      throw Error("{}: has no column of labels ({}); name one with --label-column", path.string(),
                  fmt::join(raven_label, ", "));
    const auto seconds = [&](std::size_t column) { return parse_seconds(table.cell(row, column), table.origin(row)); };
    const double begin = seconds(table.require(raven_begin[0])), length = seconds(table.require(raven_end[0])) - begin;
    std::string own = recording;
    if (file) {
      const fs::path folder = options.audio_folder.empty() ? path.parent_path() : fs::path(options.audio_folder);
      own = (folder / fs::path(listed_path("", table.cell(row, *file))).filename()).string();
      if (files.insert(own); files.size() > 1 && !offset)
        throw Error("{}: covers several files, so it needs Raven's measurement File Offset (s)", path.string());
    }
    if (own.empty()) throw Error("{}: has no recording of its name beside it, and no column Begin File", path.string());
    const double start = offset ? seconds(*offset) : begin;
    // Made first: GCC destroys a nested aggregate twice if a later initialiser throws.
    const Example example{own, {}, own, make_span(start, start + length, table.origin(row))};
    found.push_back({example, {table.cell(row, *label)}});
  }
}

/// It passes over a file that is neither kind. `recording` is empty if none has the table's name.
void read_table(const fs::path& path, const std::string& recording, const DataOptions& options,
                std::vector<Annotation>& found) {
  const std::string text = read_file(path, max_table_bytes);
  const std::size_t before = found.size();
  if (is_raven(text)) {
    read_raven(path, recording, options, found);
  } else if (!recording.empty() && is_audacity(trimmed(text))) {
    read_audacity(path, read_text(path, max_table_bytes), recording, found);
  } else if (recording.empty() || !trimmed(text).empty()) {
    return;
  }
  if (found.size() == before && !recording.empty()) found.push_back({{recording, {}, recording}, {}});
}

bool is_text(const fs::path& path) {
  return lower_case(path.extension().string()) == ".txt" && !path.filename().string().starts_with('.') &&
         fs::is_regular_file(path);
}

/// The tables of one folder: all, or the `only` one.
void read_folder(const fs::path& folder, const Reader& reader, const DataOptions& options, const fs::path& only,
                 std::vector<Annotation>& found) {
  std::set<fs::path> paths;
  std::map<std::string, std::string> recordings;  // by their names, with and without extension
  for (const fs::path& entry : fs::directory_iterator(folder.empty() ? "." : folder)) {
    const fs::path& path = *paths.insert(folder / entry.filename()).first;
    if (reader.knows_extension(path)) recordings[path.string()] = path.string();
  }
  for (const fs::path& path : paths) {
    if (reader.knows_extension(path))
      recordings.try_emplace(fs::path(path).replace_extension().string(), path.string());
  }
  for (const fs::path& path : paths) {
    if (only.empty() ? is_text(path) : path.filename() == only)
      read_table(path, recordings[recording_stem(path)], options, found);
  }
}

}  // namespace

double parse_seconds(std::string cell, const std::string& origin) {
  cell = folded(trimmed(cell));
  std::string text = cell;
  std::ranges::replace(text, ',', '.');
  double seconds = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seconds);
  if (error != std::errc() || end != text.data() + text.size() || !(seconds >= 0 && seconds < 1e9))
    throw Error("{}: \"{}\" is not a time in seconds", origin, cell);
  return seconds;
}

Span make_span(double start, double end, const std::string& origin) {
  if (end < start) throw Error("{}: ends at {} s, before its start at {} s", origin, end, start);
  return {start, end, origin};
}

std::optional<std::vector<Annotation>> read_annotations(const fs::path& path, const Reader& reader,
                                                        const DataOptions& options) {
  std::vector<Annotation> found;
  if (!fs::is_directory(path)) {
    if (is_text(path)) read_folder(path.parent_path(), reader, options, path.filename(), found);
    return found.empty() ? std::nullopt : std::optional(found);
  }
  read_folder(path, reader, options, "", found);
  if (found.empty()) return std::nullopt;
  const std::vector<std::string> all = find_audio(path, reader).paths;
  std::set<fs::path> folders;
  for (const fs::path recording : all) folders.insert(recording.parent_path());
  for (const fs::path& folder : folders) {
    if (!fs::equivalent(folder, path)) read_folder(folder, reader, options, "", found);
  }
  std::set<std::string> unlabelled(all.begin(), all.end());
  for (const Annotation& each : found) unlabelled.erase(each.example.path);
  if (!unlabelled.empty())
    console::warn(fmt::format("{} recording(s) have no table, and are passed over, such as {}", unlabelled.size(),
                              *unlabelled.begin()));
  return found;
}

}  // namespace sonoflow
