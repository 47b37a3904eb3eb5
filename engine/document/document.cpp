#include "engine/document/document.hpp"

#include <optional>
#include <span>

#include "engine/document/overrides.hpp"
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

void check_top_level(const Value& document, const std::vector<std::string>& known) {
  if (count_entries(document) > max_entries) document.reject("has more than {} values", max_entries);
  for (const Value& entry : document.entries()) {
    if (!contains(known, entry.key))
      entry.reject("a graph has no key \"{}\"; it accepts {}", entry.key, fmt::join(known, ", "));
  }
}

class Loader {
 public:
  FlatDocument load(const fs::path& path, const Value& overrides) {
    Value document = read(path);
    flat_.has_auto_labels = has_auto_labels(document, overrides);
    flat_.has_labels_parameter = document["parameters"].find("labels") != nullptr;
    specialize(document, overrides);
    flat_.nodes.origin = path.string();
    add_nodes(document["nodes"], "");
    flat_.train = document["train"];
    flat_.named_outputs = document["outputs"];
    if (const Value* output = document.find("output")) flat_.output = *output;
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
    flat_.files.push_back(path);
    std::string text;
    try {
      text = read_text(path, max_graph_bytes);
    } catch (const Error& error) {
      throw UsageError(error.what());
    }
    Value document = parse_toml(text, path);
    bytes_read_ += text.size() + 1000;
    if (bytes_read_ > 8 * max_graph_bytes) document.reject("the graph uses too many or too large files");
    check_top_level(document,
                    {"include", "description", "output", "outputs", "parameters", "nodes", "train", "variants"});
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
    const auto is_own_key = [](const Value& entry) {
      return entry.key == "type" || entry.key == "file" || entry.key == "input";
    };
    for (const Value& entry : node.items) {
      if (is_own_key(entry)) node.set_by.merge(entry.setters());
    }
    std::erase_if(node.items, is_own_key);
    const std::vector<std::string> own_nodes = document["nodes"].keys();
    if (own_nodes.empty()) node.reject("the subgraph {} has no nodes", node.key);
    specialize(document, node);
    for (Value& inner : document["nodes"].items) inner.set_by.insert(node.set_by.begin(), node.set_by.end());
    const Value* output = document.find("output");
    flat_.aliases[node.key] = prefix + (output != nullptr ? output->string() : own_nodes.back());
    add_nodes(document["nodes"], prefix);
    open_files_.pop_back();
  }

  FlatDocument flat_;
  std::vector<fs::path> open_files_;
  std::size_t bytes_read_ = 0;
};

}  // namespace

fs::path bundled_graphs_folder() { return installation_folder() / "share/sonoflow/graphs"; }

FlatDocument load_document(const std::string& name, const std::vector<std::string>& assignments) {
  const auto path = find_graph_file(name, "");
  if (!path) throw UsageError(fmt::format("{} is not a file or a bundled graph; `sonoflow graphs` lists those", name));
  FlatDocument flat = Loader().load(*path, parse_assignments(assignments));
  flat.assignments = assignments;
  return flat;
}

FlatDocument parse_flat_document(std::string_view text, const fs::path& origin,
                                 const std::vector<std::string>& assignments) {
  if (text.size() > max_graph_bytes)
    throw UsageError(fmt::format("{}: its graph has more than {} bytes", origin.string(), max_graph_bytes));
  Value document = parse_toml(text, origin);
  check_top_level(document, {"output", "outputs", "nodes", "train"});
  if (document["nodes"].items.size() > max_nodes) document.reject("the graph has more than {} nodes", max_nodes);
  const Value overrides = parse_assignments(assignments);
  for (const Value& entry : overrides.items) {
    if (!entry.is_table())
      entry.reject("a model has no parameters, since training settled them; it takes NODE.KEY and train.KEY");
  }
  specialize(document, overrides);
  FlatDocument flat;
  flat.nodes = document["nodes"];
  flat.train = document["train"];
  flat.named_outputs = document["outputs"];
  if (const Value* output = document.find("output")) flat.output = *output;
  flat.assignments = assignments;
  flat.files = {origin};
  flat.is_stored = true;
  return flat;
}

}  // namespace sonoflow
