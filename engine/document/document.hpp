// From graph files to one flat document: includes, parameters, variants, overrides and subgraphs.
#pragma once

#include <map>
#include <optional>

#include "engine/document/weight_keys.hpp"

namespace sonoflow {

inline constexpr std::size_t max_graph_bytes = std::size_t{1} << 20;
inline constexpr std::size_t max_nodes = 2000;
/// Among the bundled graphs.
inline constexpr const char* recipes_folder = "recipes";

struct FlatDocument {
  Value nodes;  // a subgraph's are named "outer.inner"
  Value train;
  Value named_outputs;
  std::map<std::string, std::string> aliases;  // from a subgraph's name to its output, and so on
  std::optional<Value> output;                 // names the decision
  std::vector<std::string> classes;            // that given weights score, in their order
  std::string classes_origin;
  std::vector<std::string> assignments;  // of --set
  std::vector<fs::path> files;           // that it was read from
  bool is_stored = false;                // in a model
  bool has_auto_labels = false;          // its parameter `labels` is "auto", which was read as "one"
  bool has_labels_parameter = false;
  std::map<std::string, WeightKeys> inherited;  // by node: what the subgraphs around it say
  std::set<std::string> removed_by;             // the NAME of each --set that left a subgraph with no copies
};

fs::path bundled_graphs_folder();

/// `name` is a path, or a bundled graph's name. `assignments` are those of --set.
FlatDocument load_document(const std::string& name, const std::vector<std::string>& assignments);

/// For the graph in a model, which is flat already and may refer to no file.
FlatDocument parse_flat_document(std::string_view text, const fs::path& origin,
                                 const std::vector<std::string>& assignments);

}  // namespace sonoflow
