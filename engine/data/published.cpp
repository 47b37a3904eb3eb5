#include "engine/data/published.hpp"

#include <boost/regex.hpp>
#include <unordered_map>

#include "engine/data/table.hpp"
#include "engine/support/console.hpp"

namespace sonoflow {
namespace {

constexpr const char* setup_folder = "evaluation_setup";

bool is_folder(const fs::path& path) {
  std::error_code error;
  return fs::is_directory(path / ".", error);
}

/// The first of `names`, in any letter case.
std::optional<fs::path> find_in(const fs::path& folder, const std::vector<std::string>& names) {
  std::map<std::string, fs::path> files;
  std::error_code error;
  for (const fs::path& path : fs::directory_iterator(folder.empty() ? "." : folder, error))
    files[lower_case(path.filename().string())] = folder / path.filename();
  for (const std::string& name : names) {
    if (files.contains(name)) return files[name];
  }
  return std::nullopt;
}

std::optional<PublishedSet> at_root(const fs::path& root) {
  if (is_folder(root / "audio") || is_folder(root / setup_folder)) {
    if (const auto table = find_in(root, {"meta.csv", "meta.txt"})) return PublishedSet{root, *table, true};
    if (const auto table = find_in(root / setup_folder, {"evaluate.csv", "evaluate.txt"}))
      return PublishedSet{root, *table, true};
  }
  for (const char* folder : {"meta", "metadata", ""}) {
    const auto table = find_in(root / folder, {"esc50.csv", "urbansound8k.csv"});
    if (table && (is_folder(root / "audio") || is_folder(root / "fold1"))) return PublishedSet{root, *table};
  }
  return std::nullopt;
}

fs::path above(const fs::path& folder) { return (folder / "..").lexically_normal(); }

std::string normal(const std::string& path) { return fs::path(path).lexically_normal().string(); }

void add_folds(const fs::path& root, Dataset& dataset, const Reader& reader) {
  std::unordered_map<std::string, int> positions;
  for (const int row : dataset.development_rows()) positions[normal(dataset.examples[row].path)] = row;
  const auto rows_in = [&](const fs::path& list) {
    const Table table(list, {file_column}, {0, [&](const std::string& cell) { return reader.knows_extension(cell); }});
    const std::size_t column = table.find(file_column).value_or(0);
    Rows rows;
    for (const TableRow& row : table.rows()) {
      const auto found = positions.find(normal(listed_path(root, table.cell(row, column))));
      if (found != positions.end()) rows.push_back(found->second);
    }
    if (rows.empty()) throw Error("{}: names no file of the data set", list.string());
    if (rows.size() < table.rows().size()) {
      console::warn(fmt::format("{}: {} files are not in the data set's table, and are passed over", list.string(),
                                table.rows().size() - rows.size()));
    }
    std::ranges::sort(rows);
    rows.erase(std::ranges::unique(rows).begin(), rows.end());
    return rows;
  };
  for (int number = 1;; ++number) {
    const auto list = [&](const char* part) {
      const std::string stem = fmt::format("fold{}_{}", number, part);
      return find_in(root / setup_folder, {stem + ".csv", stem + ".txt"});
    };
    const auto training = list("train"), held_out = list("evaluate") ? list("evaluate") : list("test");
    if (!training && !held_out) return;
    if (!training || !held_out) {
      throw Error("{} lacks fold{}_{}", (root / setup_folder).string(), number, training ? "evaluate" : "train");
    }
    dataset.folds.push_back({std::to_string(number), rows_in(*training), rows_in(*held_out)});
  }
}

/// DCASE 2016 has no location column, but names a file after its recording: b020_90_120.wav.
void add_locations(Dataset& dataset) {
  const boost::regex named(R"(([a-z]\d+)_\d+_\d+)");
  std::vector<Example> examples = dataset.examples;
  for (Example& example : examples) {
    const std::string stem = fs::path(example.path).stem().string();
    boost::smatch match;
    if (!boost::regex_match(stem, match, named)) return;
    example.group = match[1];
  }
  dataset.examples = examples;
  dataset.has_groups = true;
}

}  // namespace

std::optional<PublishedSet> PublishedSet::find(const fs::path& path) {
  std::error_code error;
  if (!is_folder(path)) {
    for (const fs::path& root : {path.parent_path(), above(path.parent_path())}) {
      auto found = at_root(root.empty() ? "." : root);
      if (found && fs::equivalent(found->table, path, error)) return PublishedSet{root, path, found->is_dcase};
    }
    return std::nullopt;
  }
  if (auto found = at_root(path)) return found;
  std::vector<fs::path> folders;
  for (const fs::path& entry : fs::directory_iterator(path, error)) {
    const std::string name = entry.filename().string();
    if (is_folder(entry) && !name.starts_with('.') && name != "__MACOSX") folders.push_back(entry);
  }
  return folders.size() == 1 ? at_root(folders[0]) : std::nullopt;
}

fs::path PublishedSet::audio_folder(const std::string& fold) const {
  if (is_dcase) return root;
  for (const fs::path& folder : {root / "audio" / ("fold" + fold), root / ("fold" + fold)}) {
    if (is_folder(folder)) return folder;
  }
  return root / "audio";
}

void PublishedSet::complete(Dataset& dataset, const Reader& reader) const {
  if (!is_dcase) return;
  if (!dataset.has_groups) add_locations(dataset);
  if (dataset.folds.empty()) add_folds(root, dataset, reader);
}

fs::path base_of_list(const fs::path& list) {
  const bool in_setup = fs::absolute(list).lexically_normal().parent_path().filename() == setup_folder;
  return in_setup ? above(list.parent_path()) : list.parent_path();
}

}  // namespace sonoflow
