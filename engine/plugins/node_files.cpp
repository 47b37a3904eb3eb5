#include "engine/plugins/node_files.hpp"

#include <mutex>

#include "engine/support/platform.hpp"

namespace sonoflow {

std::vector<fs::path> NodeFiles::find(const std::string& name) const {
  std::vector<fs::path> paths;
  if (written_in.contains(name)) paths.push_back(written_in.at(name) / name);
  if (name == trained.weights_name)
    paths.insert(paths.end(), trained.weights_places.begin(), trained.weights_places.end());
  paths.insert(paths.end(), {name, folder / name});
  std::erase_if(paths, [](const fs::path& path) {
    std::error_code error;
    return !fs::is_regular_file(path, error);
  });
  return paths;
}

std::map<std::string, fs::path> NodeFiles::named_files() const {
  std::map<std::string, fs::path> files;
  for (const auto& [name, place] : written_in) {
    const std::vector<fs::path> paths = find(name);
    if (!paths.empty()) files[name] = fs::weakly_canonical(paths[0]);
  }
  return files;
}

fs::path file_in_memory(const std::string& content) {
  static std::mutex mutex;
  static auto& files = *new std::map<std::string, Descriptor>;  // never closed, since a path may be in use at exit
  const std::scoped_lock lock(mutex);
  if (!files.contains(content)) {
    Descriptor file = platform::make_memory_file();
    write_all(file.number(), content, "memory");
    files.emplace(content, std::move(file));
  }
  return platform::path_of(files.at(content));
}

}  // namespace sonoflow
