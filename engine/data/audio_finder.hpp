// From the name that a table gives a recording to the file.
#pragma once

#include <set>
#include <unordered_map>

#include "engine/data/names.hpp"
#include "engine/runtime/reader.hpp"

namespace sonoflow {

/// The names in a path, folded, with either kind of slash between them.
std::vector<std::string> components_of(const std::string& path);

/// Folders are listed only when needed, and once. Names match whatever their case and extension.
class AudioFinder {
 public:
  using Paths = std::vector<std::string>;

  /// `root` is where `search` looks.
  AudioFinder(fs::path root, const Reader& reader) : root_(std::move(root)), reader_(&reader) {}

  /// The recordings of this name that lie directly in this folder.
  const Paths& beside(const fs::path& folder, const std::string& name);
  bool holds_audio(const fs::path& folder) { return !index_of(folder).empty(); }
  /// Nothing unless the folder holds exactly one.
  std::optional<std::string> only_recording_in(const fs::path& folder);

  /// The recordings below the root whose paths end as `written` does. For an absolute path, which may be from
  /// another machine, those that share the longest end with it.
  Paths search(const std::string& written);

  /// Takes note of the folders in a path that a table gives, for `contradicts`.
  void expect(const std::string& written);
  /// Whether `written` puts its file in another folder than `found` has, so that they only share a name. A file that
  /// lies in the root, in `table_folder` or in a wrapper such as audio/ may have come from any folder.
  bool contradicts(const std::string& written, const std::string& found, const fs::path& table_folder);

  /// Those of `paths` whose folders have the most names among `hints`. A hint may be a path. "test" also fits a folder
  /// named "test_audio" or the like.
  Paths best_fitting(const Paths& paths, const std::vector<std::string>& hints);

  /// One spelling for each file, which is the first that was seen.
  std::string spelling_of(const std::string& path);

 private:
  using ByName = std::unordered_map<std::string, Paths>;

  /// The folders above a file, from the root down. They are kept, since recorders at many sites give the same names.
  struct Ancestry {
    std::vector<std::string> names;  // folded
    std::vector<Part> parts;         // that those names suggest
  };

  const Ancestry& ancestry_of(const std::string& file);
  void add(ByName& index, const fs::path& file) const;
  const Paths& look_up(const ByName& index, const std::string& name) const;
  const ByName& index_of(const fs::path& folder);

  fs::path root_;
  const Reader* reader_;
  std::optional<ByName> below_root_;
  std::set<std::string> local_folders_, stated_folders_;  // the folded names below the root, and in the tables
  std::unordered_map<std::string, ByName> folders_;
  std::unordered_map<std::string, Ancestry> ancestries_;  // by folder
  std::unordered_map<std::string, std::string> real_folders_, spellings_;
};

}  // namespace sonoflow
