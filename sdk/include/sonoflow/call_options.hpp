// What all of the library's commands take besides their own options.
#pragma once

#include <sonoflow/observer.hpp>
#include <string>
#include <vector>

/// Marks what the library exports.
#define SONOFLOW_API __attribute__((visibility("default")))

namespace sonoflow {

struct CallOptions {
  Observer* observer = nullptr;        // without one, warnings go to standard error
  int threads = 0;                     // 0 for all cores; results do not depend on it
  std::vector<std::string> plugins{};  // besides those installed and in SONOFLOW_PLUGIN_PATH
  bool overwrite = false;              // also replace files that are foreign, edited or hold other results
  std::string trace{};                 // a file for a Chrome trace of all that the process's nodes do meanwhile
};

}  // namespace sonoflow
