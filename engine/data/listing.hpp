// The files in a folder and below it.
#pragma once

#include <string>
#include <vector>

#include "engine/support/files.hpp"

namespace sonoflow {

struct Listing {
  std::vector<std::string> files;   // sorted
  std::vector<std::string> hidden;  // files and folders; sorted
  std::vector<std::string> closed;  // folders that cannot be listed; sorted
};

/// Links are followed, but no folder is searched twice. Throws if `folder` itself cannot be listed.
Listing list_files(const fs::path& folder);

/// From the root, and without "." or "..". Links are not followed. An empty path is the current folder.
inline fs::path absolute_normal(const fs::path& path) {
  return fs::absolute(path.empty() ? "." : path).lexically_normal();
}

}  // namespace sonoflow
