// The node types of all loaded plugins.
#pragma once

#include <sonoflow/abi.h>

#include <map>
#include <span>
#include <string>
#include <vector>

#include "engine/support/files.hpp"

namespace sonoflow {

struct NodeType : sono_node_type {
  fs::path library;
  std::string library_version;  // of the file, when it was loaded
  bool is_bundled = false;
  const sono_node_type* original = nullptr;        // in the plugin
  decltype(&sonoflow_extension) finder = nullptr;  // null if the plugin exports none

  /// The table of an id from <sonoflow/extensions/>, or null if the type lacks that extension.
  template <class Table>
  const Table* find_extension(const char* id) const {
    return finder != nullptr ? static_cast<const Table*>(finder(original, id)) : nullptr;
  }

  /// A digest that differs for each build of its plugin.
  std::string build() const;

  bool has(sono_trait trait) const { return (traits & trait) != 0; }
  std::span<const sono_parameter> declared() const { return {parameters, parameter_count}; }
};

class Registry {
 public:
  /// Loads the installation's own plugins.
  Registry();

  /// Loads the installation's plugins, those in SONOFLOW_PLUGIN_PATH, and `plugins`.
  static Registry with(const std::vector<std::string>& plugins);

  /// Loads a plugin, or every *.so in a folder. Plugins are never unloaded.
  void load(const fs::path& path);

  /// Null if there is none. A name that is not loaded may be that of one of the installation's
  /// optional plugins, which would slow every start; that one is loaded now.
  const NodeType* find(const std::string& name) const;
  const std::map<std::string, NodeType>& types() const { return types_; }

 private:
  void load_library(const fs::path& path);

  std::map<std::string, NodeType> types_;
};

}  // namespace sonoflow
