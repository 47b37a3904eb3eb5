#include "engine/plugins/registry.hpp"

#include <boost/dll/shared_library.hpp>
#include <mutex>
#include <set>
#include <sstream>
#include <vector>

#include "engine/support/environment.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/hash.hpp"
#include "engine/support/notify.hpp"

namespace sonoflow {
namespace {

bool is_complete(const sono_node_type& type) {
  if (type.name == nullptr || type.summary == nullptr || type.extensions == nullptr) return false;
  if (type.create == nullptr || type.destroy == nullptr) return false;
  for (const sono_parameter& parameter : std::span(type.parameters, type.parameter_count)) {
    if (parameter.name == nullptr || parameter.description == nullptr || parameter.unit == nullptr ||
        parameter.words == nullptr)
      return false;
  }
  if ((type.observe == nullptr) != (type.fit == nullptr)) return false;
  if (type.role == SONO_READER) return type.probe != nullptr && type.plan != nullptr && type.read != nullptr;
  if (type.role == SONO_WRITER) return type.write != nullptr && *type.extensions != '\0';
  return type.prepare != nullptr && type.forward != nullptr;
}

/// What a plugin exports.
struct EntryPoints {
  const sono_plugin* plugin = nullptr;
  decltype(&sonoflow_extension) find_extension = nullptr;
};

EntryPoints open_plugin(const fs::path& path) {
  boost::dll::shared_library library;
  try {
    library.load(path, boost::dll::load_mode::rtld_now);
  } catch (const std::exception& error) {
    throw UsageError(fmt::format("cannot load the plugin {}: {}", path.string(), error.what()));
  }
  if (!library.has("sonoflow_plugin")) {
    throw UsageError(fmt::format("{} is not a sonoflow plugin: it does not export sonoflow_plugin", path.string()));
  }
  const sono_plugin* plugin = library.get<const sono_plugin*()>("sonoflow_plugin")();
  if (plugin == nullptr || plugin->abi_version < 1 || plugin->abi_version > SONO_ABI_VERSION) {
    throw UsageError(
        fmt::format("{} was built for plugin interface {}, but this sonoflow has 1 to {}; build it again with this SDK",
                    path.string(), plugin == nullptr ? 0 : plugin->abi_version, SONO_ABI_VERSION));
  }
  EntryPoints entry_points{.plugin = plugin};
  if (library.has("sonoflow_extension"))
    entry_points.find_extension = library.get<decltype(sonoflow_extension)>("sonoflow_extension");
  // Not even unloaded at exit: TBB's workers outlive main, and hold thread-locals of the plugin's.
  static auto* const loaded = new std::vector<boost::dll::shared_library>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  loaded->push_back(std::move(library));
  return entry_points;
}

}  // namespace

std::string NodeType::build() const {
  // A plugin that was rebuilt meanwhile no longer holds the code that is running.
  if (std::error_code error; !fs::exists(library, error)) return library_version;
  const std::string content = digest(MappedFile(library).bytes);
  return file_version(library) == library_version ? content : library_version;
}

Registry::Registry() {
  load(installation_folder() / "lib/sonoflow/plugins");
  for (auto& [name, type] : types_) type.is_bundled = true;
}

Registry Registry::with(const std::vector<std::string>& plugins) {
  Registry registry;
  // Unlike in PATH, an empty entry is not the current folder.
  std::istringstream entries(environment("SONOFLOW_PLUGIN_PATH"));
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (std::error_code error; fs::exists(entry, error)) {
      registry.load(entry);
    } else if (!entry.empty()) {
      notify::warn(fmt::format("SONOFLOW_PLUGIN_PATH names {}, which does not exist", entry));
    }
  }
  for (const std::string& plugin : plugins) registry.load(plugin);
  return registry;
}

void Registry::load(const fs::path& path) {
  if (!fs::exists(path)) throw UsageError(fmt::format("{}: no such plugin or folder of plugins", path.string()));
  std::set<fs::path> libraries;
  if (fs::is_directory(path)) {
    for (const fs::path& entry : fs::directory_iterator(path)) {
      if (entry.extension() == ".so") libraries.insert(fs::canonical(entry));
    }
  } else {
    libraries.insert(fs::canonical(path));
  }
  for (const fs::path& library : libraries) load_library(library);
}

void Registry::load_library(const fs::path& path) {
  const std::string version = file_version(path);
  const EntryPoints entry_points = open_plugin(path);
  const sono_plugin& plugin = *entry_points.plugin;
  for (const sono_node_type& type : std::span(plugin.node_types, plugin.node_type_count)) {
    if (!is_complete(type)) {
      throw UsageError(fmt::format("{}: the node {} lacks a function or field that its role needs", path.string(),
                                   type.name != nullptr ? type.name : "with no name"));
    }
    NodeType loaded{type, path, version};
    loaded.original = &type;
    loaded.finder = entry_points.find_extension;
    NodeType& known = types_.try_emplace(type.name, loaded).first->second;
    if (known.library == path) continue;
    if (!known.is_bundled) {
      throw UsageError(
          fmt::format("two plugins have a node {}: {} and {}", type.name, known.library.string(), path.string()));
    }
    // A later sonoflow may bundle a node under any name, and that must not change what a user's graphs mean.
    notify::note(fmt::format("the node {} of {} takes the place of the bundled one", type.name, path.string()));
    known = loaded;
  }
}

const NodeType* Registry::find(const std::string& name) const {
  const auto found = types_.find(name);
  if (found != types_.end()) return &found->second;
  const fs::path optional = installation_folder() / "lib/sonoflow/optional" / (name + ".so");
  if (std::error_code error; name.find('/') != std::string::npos || !fs::exists(optional, error)) return nullptr;
  static std::mutex mutex;
  static Registry& loaded = *new Registry;  // its types must last as long as their plugins
  const std::scoped_lock lock(mutex);
  loaded.load(optional);
  return loaded.types_.contains(name) ? &loaded.types_.at(name) : nullptr;
}

}  // namespace sonoflow
