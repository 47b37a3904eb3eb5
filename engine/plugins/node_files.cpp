#include "engine/plugins/node_files.hpp"

#include <sys/mman.h>

#include <mutex>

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
  static std::map<std::string, fs::path> files;
  const std::scoped_lock lock(mutex);
  if (files.contains(content)) return files.at(content);
  const int descriptor = memfd_create("text", MFD_CLOEXEC);
  if (descriptor < 0) fail_to_write("memory");
  write_all(descriptor, content, "memory");
  return files[content] = "/proc/self/fd/" + std::to_string(descriptor);
}

}  // namespace sonoflow
