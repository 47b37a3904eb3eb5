#include "engine/data/inputs.hpp"

#include <fstream>
#include <unordered_map>
#include <unordered_set>

#include "engine/data/listing.hpp"
#include "engine/data/published.hpp"
#include "engine/data/table.hpp"
#include "engine/storage/own_results.hpp"

namespace sonoflow {
namespace {

struct FoundFiles {
  std::vector<std::string> paths;  // sorted
  Index skipped = 0;               // hidden, or not audio
};

/// A folder below it that cannot be listed counts as a file, so that it fails as one.
FoundFiles find_audio(const fs::path& folder, const Reader& reader) {
  Listing listing = list_files(folder);
  FoundFiles found{.paths = std::move(listing.closed), .skipped = std::ssize(listing.hidden)};
  for (std::string& path : listing.files) {
    if (reader.knows_extension(path) || reader.probe(path).error.empty()) {
      found.paths.push_back(std::move(path));
    } else {
      ++found.skipped;
    }
  }
  std::ranges::sort(found.paths);
  return found;
}

void pass_over_results(FoundFiles& found, const fs::path& output) {
  const std::string start = absolute_normal(output / "").string();
  OwnResults results;
  std::erase_if(found.paths, [&](const std::string& path) {
    return absolute_normal(path).string().starts_with(start) && results.holds_unchanged(path);
  });
}

/// A list with tabs has further columns, as the one from `train --hold-out` does.
bool has_columns(const fs::path& list) {
  const std::string head = trimmed(head_of(list));
  return trimmed(head.substr(0, head.find_first_of("\r\n"))).find('\t') != std::string::npos;
}

std::vector<std::string> read_list(const fs::path& list, bool is_table, const Reader& reader) {
  std::vector<std::string> paths;
  const fs::path base = base_of_list(list);
  if (is_table || base != list.parent_path() || (fs::is_regular_file(list) && has_columns(list))) {
    const Table table(list, {file_column}, {0, [&](const std::string& cell) { return reader.knows_extension(cell); }});
    const std::size_t column = table.find(file_column).value_or(0);
    for (const TableRow& row : table.rows()) paths.push_back(listed_path(base, table.cell(row, column)));
    return paths;
  }
  std::string text = read_text(list, max_table_bytes);
  std::ranges::replace(text, '\r', '\n');
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    line = trimmed(line);
    // Windows' "copy as path" adds quotes.
    if (line.size() > 2 && line.starts_with('"') && line.ends_with('"')) line = line.substr(1, line.size() - 2);
    if (!line.empty()) paths.push_back(listed_path(base, line));
  }
  return paths;
}

}  // namespace

Inputs::Inputs(const std::vector<std::string>& arguments, const Reader& reader, const fs::path& output) {
  if (arguments.size() == 1 && arguments[0].ends_with(frozen_extension)) {
    thaw(arguments[0]);
    lists_ = arguments;
    return;
  }
  if (arguments.empty()) throw UsageError("name the files or folders to read");
  std::unordered_set<std::string> seen;
  for (const std::string& argument : arguments) {
    const std::string extension = lower_case(fs::path(argument).extension().string());
    const bool is_table = extension == ".csv" || extension == ".tsv";
    FoundFiles found{{argument}};
    if (std::error_code error; fs::is_directory(argument, error)) {
      found = find_audio(argument, reader);
      if (fs::is_directory(output, error) && !fs::equivalent(argument, output, error)) pass_over_results(found, output);
      include_in_root(absolute_normal(argument));
    } else if ((is_table || extension == ".txt" || extension == ".lst") && !reader.knows_extension(argument)) {
      found.paths = read_list(argument, is_table, reader);
      lists_.push_back(argument);
    }
    skipped += found.skipped;
    std::vector<std::string> absolute(found.paths.size());
    parallel_for(std::ssize(absolute), [&](Index i) { absolute[i] = absolute_normal(found.paths[i]); });
    std::string_view folder = "none";
    for (std::size_t i = 0; i < absolute.size(); ++i) {
      if (!seen.insert(absolute[i]).second) continue;
      const std::string_view own = std::string_view(absolute[i]).substr(0, absolute[i].rfind('/'));
      if (std::exchange(folder, own) != own) include_in_root(fs::path(absolute[i]).parent_path());
      paths.push_back(std::move(found.paths[i]));
    }
  }
  if (paths.empty())
    throw Error(fmt::format("found no {} files in {}", reader.file_kind(), fmt::join(arguments, ", ")));
}

std::vector<Index> Inputs::sizes() const {
  if (!frozen_sizes_.empty()) return frozen_sizes_;
  std::vector<Index> all(paths.size());
  parallel_for(std::ssize(paths), [&](Index i) {
    std::error_code error;
    const std::uintmax_t size = fs::file_size(paths[i], error);
    all[i] = error ? 0 : static_cast<Index>(size);
  });
  return all;
}

// Records of a number, a space and a path, each ended by a NUL: first the skipped files and the root,
// then each file's size and name.
std::string Inputs::frozen() const {
  const std::vector<Index> bytes = sizes();
  std::string records = fmt::format("{} {}{}", skipped, root_.string(), '\0');
  for (std::size_t i = 0; i < paths.size(); ++i) records += fmt::format("{} {}{}", bytes[i], paths[i], '\0');
  return records;
}

void Inputs::thaw(const fs::path& file) {
  std::ifstream in(file, std::ios::binary);
  std::string path;
  const auto next = [&](Index& number) { return in >> number && in.get() == ' ' && std::getline(in, path, '\0'); };
  if (next(skipped)) root_ = path;
  for (Index size = 0; next(size); frozen_sizes_.push_back(size)) paths.push_back(path);
  if (paths.empty() || !in.eof()) throw Error(fmt::format("{} is missing or damaged", file.string()));
}

void Inputs::include_in_root(const fs::path& folder) {
  if (root_.empty()) root_ = folder;
  const auto end = std::mismatch(root_.begin(), root_.end(), folder.begin(), folder.end()).first;
  if (end == root_.end()) return;
  fs::path common;
  for (auto part = root_.begin(); part != end; ++part) common /= *part;
  root_ = common;
}

std::vector<fs::path> Inputs::mirrored(const std::string& extension) const {
  std::vector<std::string> full(paths.size()), stems(paths.size());
  parallel_for(std::ssize(paths), [&](Index i) {
    fs::path name = absolute_normal(paths[i]).lexically_relative(root_);
    full[i] = name;
    stems[i] = name.replace_extension();
  });
  // a.wav gives a.npy; but beside a.flac, or a.wav.ogg, all keep their extensions: a.wav.npy.
  std::unordered_map<std::string_view, int> uses(paths.size());
  for (const std::string& stem : stems) ++uses[stem];
  const std::unordered_set<std::string_view> full_names(full.begin(), full.end());
  std::vector<fs::path> names(paths.size());
  parallel_for(std::ssize(paths), [&](Index i) {
    names[i] = (uses.at(stems[i]) > 1 || full_names.contains(stems[i]) ? full[i] : stems[i]) + extension;
  });
  return names;
}

std::vector<std::string> Inputs::files_read() const {
  std::vector<std::string> files = paths;
  files.insert(files.end(), lists_.begin(), lists_.end());
  return files;
}

}  // namespace sonoflow
