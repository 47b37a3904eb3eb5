#include "engine/document/document.hpp"

#include <optional>
#include <set>
#include <span>

#include "engine/support/text.hpp"

namespace sonoflow {
namespace {

constexpr std::size_t max_nesting = 16;
constexpr std::size_t max_entries = 20'000;

std::optional<fs::path> find_graph_file(const std::string& name, const fs::path& folder) {
  const fs::path bundled = bundled_graphs_folder();
  for (const fs::path& path : {folder / name, bundled / name, bundled / (name + ".toml")}) {
    if (std::error_code error; fs::is_regular_file(path, error)) return path.lexically_normal();
  }
  return std::nullopt;
}

std::size_t count_entries(const Value& value) {
  std::size_t count = 1;
  for (const Value& item : value.items) count += count_entries(item);
  return count;
}

void check_top_level(const Value& document, const std::vector<std::string>& known) {
  if (count_entries(document) > max_entries) document.reject("has more than {} values", max_entries);
  for (const Value& entry : document.entries()) {
    if (!contains(known, entry.key))
      entry.reject("a graph has no key \"{}\"; it accepts {}", entry.key, fmt::join(known, ", "));
  }
}

/// Tables merge key by key. A node that is given another type keeps only its input.
void merge(Value& base, const Value& change) {
  if (!base.is_table() || !change.is_table()) {
    base = Value(change);
    return;
  }
  const Value *old_type = base.find("type"), *new_type = change.find("type");
  if (old_type != nullptr && new_type != nullptr && old_type->show() != new_type->show()) {
    std::erase_if(base.items, [](const Value& entry) { return entry.key != "input"; });
  }
  if (base.items.empty() || new_type != nullptr) base.origin = change.origin;
  for (const Value& entry : change.items) merge(base[entry.key], entry);
}

/// A model's node names have dots in them, which --set reads as nested tables.
void override_node(Value& nodes, const std::string& name, Value change) {
  if (nodes.find(name) != nullptr || change.find("type") != nullptr) {
    change.key = name;
    merge(nodes[name], change);
    return;
  }
  for (const Value& entry : change.items) {
    if (!entry.is_table()) change.reject("there is no node \"{}\"; there are {}", name, fmt::join(nodes.keys(), ", "));
    override_node(nodes, name + '.' + entry.key, entry);
  }
}

/// Applies the tables among `overrides`: `train`, `nodes`, and those named after a node.
void override_tables(Value& document, const Value& overrides) {
  for (const Value& entry : overrides.entries()) {
    if (entry.key == "train") {
      merge(document["train"], entry);
    } else if (entry.key == "nodes") {
      for (const Value& node : entry.entries()) override_node(document["nodes"], node.key, node);
    } else if (entry.is_table()) {
      override_node(document["nodes"], entry.key, entry);
    }
  }
}

/// Applies the other entries, which name parameters.
void override_parameters(Value& parameters, const Value& overrides) {
  for (const Value& entry : overrides.entries()) {
    if (entry.is_table()) continue;
    if (parameters.find(entry.key) == nullptr) {
      entry.reject("the graph has no parameter \"{}\"; it has {}. A node's key is set as NODE.KEY", entry.key,
                   parameters.items.empty() ? "none" : fmt::to_string(fmt::join(parameters.keys(), ", ")));
    }
    parameters[entry.key] = entry;
  }
}

/// Replaces each "$name", and collects the names.
void substitute(Value& value, const Value& parameters, std::set<std::string>& used) {
  for (Value& item : value.items) substitute(item, parameters, used);
  if (value.kind != Value::Kind::text || !value.text.starts_with('$')) return;
  const Value* parameter = parameters.find(value.text.substr(1));
  if (parameter == nullptr) value.reject("{} is not in [parameters], which has {}", value.text, parameters.keys());
  if (count_entries(*parameter) > 100) parameter->reject("a parameter may hold at most 100 values");
  used.insert(parameter->key);
  const std::string key = value.key;
  value = *parameter;
  value.key = key;
}

std::string variant_name(const Value& value) { return value.kind == Value::Kind::text ? value.text : value.show(); }

/// Parameters first, then the variants that they choose, then the other overrides, then "$name".
void specialize(Value& document, const Value& overrides) {
  const Value defaults = document["parameters"], variants = document["variants"];
  Value parameters = defaults;
  override_parameters(parameters, overrides);
  std::set<std::string> used;
  for (const Value& choices : variants.entries()) {
    const Value* parameter = parameters.find(choices.key);
    if (parameter == nullptr)
      choices.reject("variants.{} is not in [parameters], which has {}", choices.key, parameters.keys());
    const Value* variant = choices.find(variant_name(*parameter));
    if (variant == nullptr) continue;
    used.insert(choices.key);
    for (const Value& entry : variant->entries()) {
      if (!entry.is_table()) entry.reject("a variant sets NODE.KEY or train.KEY, not \"{}\"", entry.key);
    }
    override_tables(document, *variant);
  }
  override_tables(document, overrides);
  for (const char* section : {"nodes", "train"}) substitute(document[section], parameters, used);

  // A misspelt choice must not pass as the default.
  for (const Value& choices : variants.items) {
    const std::string usual = variant_name(*defaults.find(choices.key));
    const Value& chosen = parameters[choices.key];
    if (used.contains(choices.key) || variant_name(chosen) == usual) continue;
    std::vector<std::string> accepted = choices.keys();
    if (!contains(accepted, usual)) accepted.push_back(usual);
    chosen.reject("{} is {}, but must be one of {}", choices.key, chosen.show(), fmt::join(accepted, ", "));
  }
}

class Loader {
 public:
  FlatDocument load(const fs::path& path, const Value& overrides) {
    Value document = read(path);
    specialize(document, overrides);
    flat_.nodes.origin = path.string();
    add_nodes(document["nodes"], "");
    flat_.train = document["train"];
    return std::move(flat_);
  }

 private:
  fs::path locate(const Value& reference) const {
    const auto path = find_graph_file(reference.string(), reference.folder);
    if (!path) reference.reject("cannot find {} beside this file or among the bundled graphs", reference.show());
    if (contains(open_files_, fs::canonical(*path))) reference.reject("{} contains itself", reference.show());
    if (open_files_.size() >= max_nesting) reference.reject("graph files are nested more than {} deep", max_nesting);
    return *path;
  }

  /// A file on top of what it includes. It stays in open_files_.
  Value read(const fs::path& path) {
    open_files_.push_back(fs::canonical(path));
    std::string text;
    try {
      text = read_text(path, max_graph_bytes);
    } catch (const Error& error) {
      throw UsageError("{}", error.what());
    }
    Value document = parse_toml(text, path);
    bytes_read_ += text.size() + 1000;
    if (bytes_read_ > 8 * max_graph_bytes) document.reject("the graph uses too many or too large files");
    check_top_level(document, {"include", "description", "output", "parameters", "nodes", "train", "variants"});
    const Value* include = document.find("include");
    if (include == nullptr) return document;
    Value base = read(locate(*include));
    open_files_.pop_back();
    merge(base, document);
    return base;
  }

  void add_nodes(const Value& nodes, const std::string& prefix) {
    for (Value node : nodes.entries()) {
      if (node.key.empty() || node.key.find_first_of(".:") != std::string::npos || node.key == "input" ||
          node.key == "train") {
        node.reject("a node cannot be named \"{}\": not input or train, and with no dot or colon", node.key);
      }
      node.key = prefix + node.key;
      if (Value* input = node.find("input")) {
        for (Value& name : input->kind == Value::Kind::list ? std::span(input->items) : std::span(input, 1)) {
          name.text = prefix + name.string();
        }
      }
      const Value* type = node.find("type");
      if (type != nullptr && type->string() == "graph") {
        add_subgraph(node);
      } else {
        if (flat_.nodes.items.size() >= max_nodes) node.reject("the graph has more than {} nodes", max_nodes);
        flat_.nodes.items.push_back(std::move(node));
      }
    }
  }

  void add_subgraph(Value& node) {
    const Value* file = node.find("file");
    if (file == nullptr) node.reject("the subgraph {} needs a file", node.key);
    Value document = read(locate(*file));
    const std::string prefix = node.key + '.';
    if (const Value* input = node.find("input")) {
      int position = 0;
      for (const std::string& name : input->strings()) {
        flat_.aliases.emplace(prefix + "input", name);
        flat_.aliases.emplace(fmt::format("{}input:{}", prefix, position++), name);
      }
    }
    std::erase_if(node.items, [](const Value& entry) {
      return entry.key == "type" || entry.key == "file" || entry.key == "input";
    });
    const std::vector<std::string> own_nodes = document["nodes"].keys();
    if (own_nodes.empty()) node.reject("the subgraph {} has no nodes", node.key);
    specialize(document, node);
    const Value* output = document.find("output");
    flat_.aliases[node.key] = prefix + (output != nullptr ? output->string() : own_nodes.back());
    add_nodes(document["nodes"], prefix);
    open_files_.pop_back();
  }

  FlatDocument flat_;
  std::vector<fs::path> open_files_;
  std::size_t bytes_read_ = 0;
};

Value parse_assignments(const std::vector<std::string>& assignments) {
  Value overrides;
  for (const std::string& assignment : assignments) {
    // Unlike `merge`, this keeps every key when a type comes last.
    const Value change = parse_assignment(assignment);
    const Value* leaf = &change;
    Value* place = &overrides;
    for (; place->is_table() && leaf->is_table() && leaf->items.size() == 1; leaf = leaf->items.data()) {
      place->origin = leaf->origin;
      place = &(*place)[leaf->items[0].key];
    }
    merge(*place, *leaf);
  }
  return overrides;
}

}  // namespace

fs::path bundled_graphs_folder() { return installation_folder() / "share/sonoflow/graphs"; }

FlatDocument load_document(const std::string& name, const std::vector<std::string>& assignments) {
  const auto path = find_graph_file(name, "");
  if (!path) throw UsageError("{} is not a file or a bundled graph; `sonoflow graphs` lists those", name);
  return Loader().load(*path, parse_assignments(assignments));
}

FlatDocument parse_flat_document(std::string_view text, const fs::path& origin,
                                 const std::vector<std::string>& assignments) {
  if (text.size() > max_graph_bytes)
    throw UsageError("{}: its graph has more than {} bytes", origin.string(), max_graph_bytes);
  Value document = parse_toml(text, origin);
  check_top_level(document, {"nodes", "train"});
  if (document["nodes"].items.size() > max_nodes) document.reject("the graph has more than {} nodes", max_nodes);
  specialize(document, parse_assignments(assignments));
  FlatDocument flat;
  flat.nodes = document["nodes"];
  flat.train = document["train"];
  return flat;
}

}  // namespace sonoflow
