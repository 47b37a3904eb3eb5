#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace sonoflow {

/// Empty if it is not set.
inline std::string environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

/// The variable's value if it is set, else `usual`.
inline std::filesystem::path folder_from(const char* variable, const std::filesystem::path& usual) {
  const std::string value = environment(variable);
  if (value.starts_with("~/")) return environment("HOME") + value.substr(1);
  return value.empty() ? usual : std::filesystem::path(value);
}

inline std::filesystem::path user_cache_folder() {
  return folder_from("XDG_CACHE_HOME", folder_from("HOME", ".") / ".cache");
}

}  // namespace sonoflow
