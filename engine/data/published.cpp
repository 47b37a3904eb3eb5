#include "engine/data/published.hpp"

#include <boost/regex.hpp>
#include <set>
#include <unordered_map>

#include "engine/data/table.hpp"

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

/// The lists of one fold, by the words train, evaluate and test. A task may have a list for each scene.
using FoldLists = std::map<std::string, std::set<fs::path>>;

std::map<int, FoldLists> lists_of_folds(const fs::path& folder) {
  static const boost::regex list_name(R"((?:.*_)?fold(\d{1,3})_(train|evaluate|test)\.(?:csv|txt))");
  std::map<int, FoldLists> folds;
  std::error_code error;
  for (const fs::path& path : fs::directory_iterator(folder, error)) {
    const std::string name = lower_case(path.filename().string());
    boost::smatch match;
    if (!name.starts_with('.') && boost::regex_match(name, match, list_name))
      folds[std::stoi(match[1])][match[2]].insert(path);
  }
  return folds;
}

/// The audio may have been converted to another format.
std::string key_of(const fs::path& file) { return fs::absolute(file).lexically_normal().replace_extension().string(); }

Rows rows_in(const std::set<fs::path>& lists, const std::unordered_map<std::string, Rows>& rows_by_file,
             const Reader& reader, Dataset& dataset) {
  std::set<int> rows;
  for (const fs::path& list : lists) {
    dataset.files_read.push_back(list.string());
    const Table table(list, {file_column}, {0, [&](const std::string& cell) { return reader.knows_extension(cell); }});
    const std::size_t column = table.find(file_column).value_or(0);
    for (const TableRow& row : table.rows()) {
      const auto found = rows_by_file.find(key_of(listed_path(base_of_list(list), table.cell(row, column))));
      if (found == rows_by_file.end()) {
        dataset.findings.doubts.add("row(s) of the folds' lists are not in the data set's table, and are passed over",
                                    table.origin(row));
      } else {
        rows.insert(found->second.begin(), found->second.end());
      }
    }
  }
  if (rows.empty()) throw Error(fmt::format("{}: names no file of the data set", lists.begin()->string()));
  return {rows.begin(), rows.end()};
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
  const std::string own_name = fs::absolute(path / ".").lexically_normal().parent_path().filename().string();
  if (contains(words_of("audio meta metadata"), own_name)) {
    if (auto found = at_root(above(path))) return found;
  }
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

void PublishedSet::add_folds(Dataset& dataset, const Reader& reader) const {
  if (!is_dcase) return;
  std::unordered_map<std::string, Rows> rows_by_file;
  for (const int row : dataset.development_rows()) rows_by_file[key_of(dataset.examples[row].path)].push_back(row);
  for (auto& [number, lists] : lists_of_folds(root / setup_folder)) {
    const std::set<fs::path>& training = lists["train"];
    const std::set<fs::path>& held_out = lists["evaluate"].empty() ? lists["test"] : lists["evaluate"];
    if (training.empty() || held_out.empty())
      throw Error(fmt::format("{} lacks fold{}_{}", (root / setup_folder).string(), number,
                              training.empty() ? "train" : "evaluate"));
    Split fold{
        .name = std::to_string(number), .training = rows_in(training, rows_by_file, reader, dataset), .held_out = {}};
    fold.held_out = rows_in(held_out, rows_by_file, reader, dataset);
    dataset.folds.push_back(fold);
  }
}

fs::path base_of_list(const fs::path& list) {
  const bool in_setup = fs::absolute(list).lexically_normal().parent_path().filename() == setup_folder;
  return in_setup ? above(list.parent_path()) : list.parent_path();
}

}  // namespace sonoflow
