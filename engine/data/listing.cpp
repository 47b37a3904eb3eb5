#include "engine/data/listing.hpp"

#include <algorithm>
#include <set>

#include "engine/support/errors.hpp"

namespace sonoflow {
namespace {

/// Folders that links lead to go into `linked`.
void search(const fs::path& folder, std::set<fs::path>& seen, std::set<fs::path>& linked, Listing& found) {
  std::error_code error;
  const fs::directory_iterator entries(folder / ".", error);
  if (error && seen.empty()) throw Error(fmt::format("{}: {}", folder.string(), error.message()));
  if (error) return found.closed.push_back(folder.string());
  if (!seen.insert(fs::canonical(folder / ".")).second) return;
  for (const fs::directory_entry& entry : entries) {
    const fs::path path = folder / entry.path().filename();
    if (path.filename().string().starts_with('.')) {
      found.hidden.push_back(path.string());
    } else if (!entry.is_directory(error)) {
      found.files.push_back(path.string());
    } else if (entry.is_symlink(error)) {
      linked.insert(path);
    } else {
      search(path, seen, linked, found);
    }
  }
}

}  // namespace

Listing list_files(const fs::path& folder) {
  Listing found;
  // Links come last and in order, so the name that a folder goes by does not depend on the file system.
  std::set<fs::path> seen, linked{folder};
  while (!linked.empty()) search(linked.extract(linked.begin()).value(), seen, linked, found);
  for (std::vector<std::string>* paths : {&found.files, &found.hidden, &found.closed}) std::ranges::sort(*paths);
  return found;
}

}  // namespace sonoflow
