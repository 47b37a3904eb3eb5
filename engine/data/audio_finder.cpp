#include "engine/data/audio_finder.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <set>

#include "engine/data/listing.hpp"

namespace sonoflow {
namespace {

using Paths = AudioFinder::Paths;

/// The folders of a file that may tell it from others of its name, the innermost first.
std::vector<std::string> telling_folders(const std::string& file) {
  std::vector<std::string> names = components_of(file);
  if (!names.empty()) names.pop_back();
  std::erase_if(names, [](const std::string& name) { return is_wrapper(name) || name == ".." || name.ends_with(':'); });
  std::ranges::reverse(names);
  return names;
}

/// A table of recordings also serves for the arrays that were made from them.
bool names_usual_audio(const fs::path& name) {
  static const std::vector<std::string> extensions = words_of(".wav .flac .mp3 .ogg .opus .m4a .aif .aiff");
  return contains(extensions, lower_case(name.extension().string()));
}

bool is_absolute_anywhere(const std::string& path) { return path.find_first_of("/\\") == 0 || path.find(':') == 1; }

Paths highest_scoring(const Paths& paths, const std::function<Index(const std::string&)>& score_of) {
  Paths best;
  Index highest = 0;
  for (const std::string& path : paths) {
    const Index score = score_of(path);
    if (score > highest) best.clear();
    if (score >= highest) best.push_back(path);
    highest = std::max(highest, score);
  }
  return best;
}

}  // namespace

std::vector<std::string> components_of(const std::string& path) {
  std::vector<std::string> components;
  boost::split(components, folded(path), boost::is_any_of("/\\"));
  std::erase_if(components, [](const std::string& each) { return each.empty() || each == "."; });
  return components;
}

void AudioFinder::add(ByName& index, const fs::path& file) const {
  if (!reader_->knows_extension(file) || file.filename().string().starts_with('.')) return;
  index[folded(file.filename().string())].push_back(file.string());
  index[folded(file.stem().string())].push_back(file.string());
}

const Paths& AudioFinder::look_up(const ByName& index, const std::string& name) const {
  static const Paths none;
  auto found = index.find(folded(name));
  const bool has_extension = reader_->knows_extension(name) || names_usual_audio(name);
  if (found == index.end() && has_extension) found = index.find(folded(fs::path(name).stem()));
  return found == index.end() ? none : found->second;
}

const AudioFinder::ByName& AudioFinder::index_of(const fs::path& folder) {
  const auto [entry, is_new] = folders_.try_emplace(folder.string());
  if (!is_new) return entry->second;
  std::set<fs::path> files;
  std::error_code error;
  for (const fs::path& file : fs::directory_iterator(folder / ".", error)) files.insert(folder / file.filename());
  for (const fs::path& file : files) add(entry->second, file);
  return entry->second;
}

const Paths& AudioFinder::beside(const fs::path& folder, const std::string& name) {
  return look_up(index_of(folder), name);
}

std::optional<std::string> AudioFinder::only_recording_in(const fs::path& folder) {
  const ByName& index = index_of(folder);
  constexpr std::size_t names_of_one = 2;  // with and without its extension
  if (index.size() != names_of_one) return std::nullopt;
  return index.begin()->second[0];
}

Paths AudioFinder::search(const std::string& written) {
  if (!below_root_) {
    below_root_.emplace();
    std::set<std::string> folders;
    if (std::error_code error; fs::is_directory(root_ / ".", error)) {
      for (const std::string& file : list_files(root_).files) {
        add(*below_root_, file);
        if (reader_->knows_extension(file)) folders.insert(file.substr(0, file.rfind('/') + 1));
      }
    }
    for (const std::string& folder : folders) {
      const fs::path below = absolute_normal(folder).lexically_relative(absolute_normal(root_ / "."));
      std::ranges::copy(components_of(below), std::inserter(local_folders_, local_folders_.end()));
    }
  }
  std::vector<std::string> wanted = components_of(written);
  if (wanted.empty()) return {};
  const Paths& named = look_up(*below_root_, wanted.back());
  wanted.pop_back();
  if (wanted.empty()) return named;
  return highest_scoring(named, [&](const std::string& path) -> Index {
    const std::vector<std::string>& own = ancestry_of(path).names;
    const Index shared =
        std::mismatch(wanted.rbegin(), wanted.rend(), own.rbegin(), own.rend()).first - wanted.rbegin();
    return shared == std::ssize(wanted) || is_absolute_anywhere(written) ? shared : -1;
  });
}

void AudioFinder::expect(const std::string& written) {
  if (written.find_first_of("/\\") == std::string::npos) return;
  std::ranges::copy(telling_folders(written), std::inserter(stated_folders_, stated_folders_.end()));
}

bool AudioFinder::contradicts(const std::string& written, const std::string& found, const fs::path& table_folder) {
  const fs::path file = absolute_normal(found);
  const std::vector<std::string> stated = telling_folders(written), own = telling_folders(file);
  const auto [stated_name, own_name] = std::ranges::mismatch(stated, own);
  if (stated_name == stated.end() || own_name == own.end() || contains(stated, *own_name)) return false;
  if (stated_folders_.contains(*own_name)) return true;
  if (local_folders_.contains(*stated_name) && !contains(own, *stated_name)) return true;
  const auto lies_in = [&](const fs::path& folder) {
    return telling_folders(absolute_normal(folder / file.filename())) == own;
  };
  return own_name == own.begin() && !lies_in(root_) && !lies_in(table_folder);
}

std::string AudioFinder::spelling_of(const std::string& path) {
  const fs::path folder = fs::path(path).parent_path();
  const auto [real, is_new] = real_folders_.try_emplace(folder.string());
  if (is_new) {
    std::error_code error;
    const fs::path resolved = fs::weakly_canonical(fs::absolute(folder / "."), error);
    real->second = ((error ? folder : resolved) / "").string();
  }
  return spellings_.try_emplace(real->second + fs::path(path).filename().string(), path).first->second;
}

const AudioFinder::Ancestry& AudioFinder::ancestry_of(const std::string& file) {
  const auto [entry, is_new] = ancestries_.try_emplace(file.substr(0, file.rfind('/') + 1));
  Ancestry& ancestry = entry->second;
  if (!is_new) return ancestry;
  ancestry.names = components_of(absolute_normal(file).parent_path().string());
  std::ranges::transform(ancestry.names, std::back_inserter(ancestry.parts), part_of_name);
  return ancestry;
}

Paths AudioFinder::best_fitting(const Paths& paths, const std::vector<std::string>& hints) {
  if (paths.size() < 2) return paths;
  std::set<std::string> names;
  std::set<Part> parts;
  for (const std::string& hint : hints) {
    for (const std::string& name : components_of(hint)) {
      names.insert(name);
      parts.insert(part_of_name(name));
    }
  }
  parts.erase(Part::none);
  return highest_scoring(paths, [&](const std::string& path) {
    const Ancestry& own = ancestry_of(path);
    Index fitting = 0;
    for (std::size_t depth = 0; depth < own.names.size(); ++depth) {
      if (names.contains(own.names[depth]) || parts.contains(own.parts[depth])) ++fitting;
    }
    return fitting;
  });
}

}  // namespace sonoflow
