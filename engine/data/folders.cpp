#include "engine/data/folders.hpp"

#include <set>

#include "engine/data/listing.hpp"

namespace sonoflow {
namespace {

using Names = std::vector<std::string>;

Names folders_of(const fs::path& file) {
  const fs::path folder = file.parent_path();
  return {folder.begin(), folder.end()};
}

/// The names of all folders at one depth.
struct Level {
  std::set<std::string> names;

  std::set<Part> parts(Part (*read)(const std::string&)) const {
    std::set<Part> found;
    std::ranges::transform(names, std::inserter(found, found.end()), read);
    return found;
  }
  /// A class may be named "train" too.
  bool is_of_parts() const {
    const std::set<Part> found = parts(part_of_name);
    return found.size() >= 2 && !found.contains(Part::none);
  }
  bool mixes_parts_with_others() const {
    const std::set<Part> found = parts(part_of_word);
    return !is_of_parts() && found.size() >= 3 && found.contains(Part::none);
  }
  bool is_of_folds() const {
    return std::ranges::none_of(names, [](const std::string& name) { return fold_of_name(name).empty(); });
  }
};

std::vector<Level> levels_of(const std::vector<Names>& paths) {
  std::vector<Level> levels;
  for (const Names& folders : paths) {
    levels.resize(std::max(levels.size(), folders.size()));
    for (std::size_t depth = 0; depth < folders.size(); ++depth) levels[depth].names.insert(folders[depth]);
  }
  return levels;
}

/// Removes the folders that can be no class.
void keep_classes(std::vector<Names>& paths) {
  const std::vector<Level> levels = levels_of(paths);
  std::vector<bool> divides;
  for (std::size_t depth = 0; depth < levels.size(); ++depth) {
    const Level& level = levels[depth];
    const bool is_lone_part =
        level.names.size() == 1 && depth + 1 < levels.size() && !level.parts(part_of_name).contains(Part::none);
    divides.push_back(level.is_of_parts() || level.is_of_folds() || is_lone_part);
  }
  for (Names& folders : paths) {
    Names kept;
    for (std::size_t depth = 0; depth < folders.size(); ++depth) {
      const bool wraps = is_wrapper(folders[depth]) && (levels[depth].names.size() == 1 || depth + 1 < folders.size());
      if (!divides[depth] && !wraps) kept.push_back(trimmed(folders[depth]));
    }
    folders = kept;
  }
}

/// north/frog, north/owl, south/frog and south/owl could be read either way.
std::string doubt_about(const std::vector<Names>& paths) {
  std::map<std::string, std::set<std::string>> outer_by_inner;
  for (const Names& folders : paths) {
    if (folders.size() == 1) return "";
    if (!folders.empty()) outer_by_inner[folders[1]].insert(folders[0]);
  }
  std::erase_if(outer_by_inner, [](const auto& entry) { return entry.second.size() < 2; });
  if (outer_by_inner.empty()) return "";
  const auto& [inner, outer] = *outer_by_inner.begin();
  return fmt::format("{} and {} both have a folder {}", *outer.begin(), *std::next(outer.begin()), inner);
}

/// Notes the folders inside the class folders, if every recording lies in one. `kept` is `all` after `keep_classes`.
void find_inner_folders(const std::vector<Names>& all, const std::vector<Names>& kept, FolderClasses& classes) {
  if (std::ranges::any_of(kept, [](const Names& folders) { return folders.size() == 1; })) return;
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (kept[i].empty()) continue;
    classes.inner_names.insert(kept[i][1]);
    const auto outer = std::ranges::find(all[i], kept[i][0], trimmed);
    const auto inner = std::ranges::find(std::next(outer), all[i].end(), kept[i][1], trimmed);
    classes.inner_level = inner - all[i].begin() + 1;
  }
}

}  // namespace

FolderClasses classes_of_folders(const fs::path& root, const std::vector<std::string>& audio, int level) {
  std::vector<Names> paths;
  for (const std::string& path : audio) paths.push_back(folders_of(fs::path(path).lexically_relative(root)));
  FolderClasses classes;
  if (level == 0) {
    const std::vector<Names> all = paths;
    keep_classes(paths);
    find_inner_folders(all, paths, classes);
    classes.doubt = doubt_about(paths);
  }
  const std::size_t depth = std::max(level, 1) - 1;
  std::set<std::string> names;
  for (std::size_t i = 0; i < audio.size(); ++i) {
    if (depth < paths[i].size()) classes.by_path[audio[i]] = *names.insert(trimmed(paths[i][depth])).first;
  }
  classes.count = names.size();
  return classes;
}

void doubt_inner_folders(const FolderClasses& classes, const fs::path& root, const DataRequest& options,
                         Findings& findings) {
  constexpr std::size_t most_shown = 5;
  if (classes.inner_names.size() < 2) return;
  std::vector<std::string> shown(classes.inner_names.begin(), classes.inner_names.end());
  if (shown.size() > most_shown) {
    shown.resize(most_shown);
    shown.emplace_back("and more");
  }
  const std::string inner = fmt::to_string(fmt::join(shown, ", "));
  if (classes.count == 1 && options.purpose == Purpose::training && options.targets == TargetKind::one_label &&
      !options.finds_anomalies) {
    throw Error(fmt::format(
        "{}: has only one class, \"{}\"; if the folders inside it ({}) are the classes, pass --class-level {}",
        root.string(), classes.by_path.begin()->second, inner, classes.inner_level));
  }
  findings.doubts.add("level of folders inside the class folders is passed over", inner,
                      fmt::format("if those are the classes, pass --class-level {}", classes.inner_level));
}

void divide_by_folders(Annotations& data, const fs::path& root, const DataRequest& options) {
  std::vector<Names> paths;
  for (const Annotation& row : data.rows) paths.push_back(folders_of(absolute_normal(row.example.path)));
  const std::vector<Level> levels = levels_of(paths);
  const bool has_folds = std::ranges::any_of(data.rows, [](const Annotation& row) { return !row.fold.empty(); });
  const bool has_parts = std::ranges::all_of(data.rows, [](const Annotation& row) { return row.part != Part::none; });
  const std::size_t root_depth = folders_of(absolute_normal(root / "file")).size();
  for (std::size_t depth = 0; depth < levels.size(); ++depth) {
    const Level& level = levels[depth];
    if (level.names.size() < 2 || (options.class_level > 0 && depth + 1 == root_depth + options.class_level)) continue;
    if (!has_parts && options.split != "all" && level.mixes_parts_with_others()) {
      throw Error(fmt::format(
          "{}: the folders {} are partly named as training and test data; move the others, or pass --split all "
          "if they do not divide the data",
          root.string(), fmt::join(level.names, ", ")));
    }
    const bool gives_parts = level.is_of_parts(), gives_folds = !has_folds && level.is_of_folds();
    for (std::size_t i = 0; i < paths.size(); ++i) {
      if (depth >= paths[i].size()) continue;
      Annotation& row = data.rows[i];
      if (gives_parts && row.part == Part::none) row.part = part_of_name(paths[i][depth]);
      if (gives_folds) row.fold = fold_of_name(paths[i][depth]);
    }
  }
}

}  // namespace sonoflow
