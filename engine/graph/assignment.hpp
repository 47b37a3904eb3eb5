#pragma once

#include <map>
#include <string>
#include <vector>

namespace sonoflow {

/// What one --set reached in a graph, once everything that overrides it has been applied.
struct Assignment {
  std::string text;                    // NAME=VALUE
  std::vector<int> nodes{};            // whose type, inputs or keys it gave
  std::vector<std::string> writers{};  // the same, of the writers
  bool changes_training = false;
  std::vector<std::string> frozen{};  // the nodes and subgraphs that it freezes
  std::string obstacle{};             // why a stage that it reached makes no use of it
};

/// By NAME.
using Assignments = std::map<std::string, Assignment>;

}  // namespace sonoflow
