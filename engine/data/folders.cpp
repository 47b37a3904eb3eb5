#include "engine/data/folders.hpp"

#include <set>

namespace sonoflow {
namespace {

using Names = std::vector<std::string>;

Names folders_of(const fs::path& file) {
  const fs::path folder = file.parent_path();
  return {folder.begin(), folder.end()};
}

fs::path normal(const fs::path& path) { return fs::absolute(path).lexically_normal(); }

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

bool is_wrapper(const std::string& name) {
  static const Names wrappers = words_of("audio audios wav wavs data dataset clips sounds recordings files");
  return contains(wrappers, lower_case(name));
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

}  // namespace

FolderClasses classes_of_folders(const fs::path& root, const std::vector<std::string>& audio, int level) {
  std::vector<Names> paths;
  for (const std::string& path : audio) paths.push_back(folders_of(fs::path(path).lexically_relative(root)));
  FolderClasses classes;
  if (level == 0) {
    keep_classes(paths);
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

void divide_by_folders(Annotations& data, const fs::path& root, const DataRequest& options) {
  std::vector<Names> paths;
  for (const Annotation& row : data.rows) paths.push_back(folders_of(normal(row.example.path)));
  const std::vector<Level> levels = levels_of(paths);
  const bool has_folds = std::ranges::any_of(data.rows, [](const Annotation& row) { return !row.fold.empty(); });
  const bool has_parts = std::ranges::all_of(data.rows, [](const Annotation& row) { return row.part != Part::none; });
  const std::size_t root_depth = folders_of(normal(root / "file")).size();
  for (std::size_t depth = 0; depth < levels.size(); ++depth) {
    const Level& level = levels[depth];
    if (level.names.size() < 2 || (options.class_level > 0 && depth + 1 == root_depth + options.class_level)) continue;
    if (!has_parts && options.split != "all" && level.mixes_parts_with_others()) {
      throw Error(
          "{}: the folders {} are partly named as training and test data; move the others, or pass --split all "
          "if they do not divide the data",
          root.string(), fmt::join(level.names, ", "));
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
