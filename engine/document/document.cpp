#include "engine/document/document.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/split.hpp>
#include <optional>
#include <ranges>
#include <span>

#include "engine/document/overrides.hpp"
#include "engine/support/text.hpp"

namespace sonoflow {
namespace {

constexpr std::size_t max_nesting = 16;
constexpr std::size_t max_entries = 20'000;

std::optional<fs::path> find_graph_file(const std::string& name, const fs::path& folder) {
  const fs::path bundled = bundled_graphs_folder();
  for (const fs::path& path :
       {folder / name, bundled / name, bundled / (name + ".toml"), bundled / recipes_folder / (name + ".toml")}) {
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

/// Removes a subgraph's entry, unless it is one of the parameters of its `document`.
std::optional<Value> take_key(Value& node, const std::string& key, Value& document) {
  const Value* found = node.find(key);
  if (found == nullptr || document["parameters"].find(key) != nullptr) return std::nullopt;
  Value entry = *found;
  node.set_by.merge(entry.setters());
  std::erase_if(node.items, [&](const Value& each) { return each.key == key; });
  return entry;
}

std::size_t copy_count(const Value& repeat) {
  if (repeat.kind != Value::Kind::integer || repeat.number < 0 || repeat.number > max_nodes)
    repeat.reject("repeat is {}, but must be a whole number from 0 to {}", repeat.show(), max_nodes);
  return static_cast<std::size_t>(repeat.number);
}

bool names_copy(const Value& entry) { return entry.is_table() && boost::all(entry.key, boost::is_digit()); }

/// The keys of a repeated subgraph, with those that are for this copy alone on top.
Value keys_of_copy(const Value& node, std::size_t number) {
  Value keys = node;
  std::erase_if(keys.items, names_copy);
  if (const Value* own = node.find(std::to_string(number))) merge(keys, *own);
  keys.key = fmt::format("{}.{}", node.key, number);
  return keys;
}

/// Of the key `classes`: a list, or the name of a file with one on each line, which joins `files`.
std::vector<std::string> class_names(const Value& classes, std::vector<fs::path>& files) {
  std::vector<std::string> names = classes.strings();
  if (classes.kind == Value::Kind::text) {
    const fs::path path = classes.folder / classes.text;
    if (std::error_code error; !fs::is_regular_file(path, error))
      classes.reject("classes is {}, but must be a list of names, or a file of them beside this one", classes.show());
    boost::split(names, read_text(files.emplace_back(path), max_graph_bytes), boost::is_any_of("\r\n"));
    std::ranges::transform(names, names.begin(), trimmed);
    std::erase(names, "");
  }
  if (names.empty() || contains(names, "")) classes.reject("classes needs a name for each class");
  std::set<std::string> seen;
  for (const std::string& name : names) {
    if (!is_utf8(name)) classes.reject("the names of the classes must be saved as UTF-8");
    if (!seen.insert(folded(name)).second) classes.reject("classes names \"{}\" twice", name);
  }
  return names;
}

class Loader {
 public:
  FlatDocument load(const fs::path& path, const Value& overrides) {
    Value document = read(path);
    flat_.has_auto_labels = has_auto_labels(document, overrides);
    flat_.has_labels_parameter = document["parameters"].find("labels") != nullptr;
    specialize(document, overrides);
    flat_.nodes.origin = path.string();
    add_nodes(document["nodes"], "", {});
    flat_.train = document["train"];
    flat_.named_outputs = document["outputs"];
    if (const Value* output = document.find("output")) flat_.output = *output;
    if (const Value* classes = document.find("classes")) {
      flat_.classes = class_names(*classes, flat_.files);
      flat_.classes_origin = classes->origin;
    }
    return std::move(flat_);
  }

 private:
  /// Where a subgraph stands in the file that names it.
  struct Placement {
    std::string name;
    WeightKeys around;
    std::optional<std::size_t> copy{};
  };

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
    check_top_level(document, {"include", "description", "classes", "output", "outputs", "parameters", "nodes", "train",
                               "variants"});
    const Value* include = document.find("include");
    if (include == nullptr) return document;
    Value base = read(locate(*include));
    open_files_.pop_back();
    merge(base, document);
    return base;
  }

  void add_nodes(const Value& nodes, const std::string& prefix, const WeightKeys& around) {
    for (Value node : nodes.entries()) {
      if (node.key.empty() || node.key.find_first_of(".:") != std::string::npos || node.key == "input" ||
          node.key == "train") {
        node.reject("a node cannot be named \"{}\": not input or train, and with no dot or colon", node.key);
      }
      const std::string own_name = node.key;
      node.key = prefix + node.key;
      if (Value* input = node.find("input")) {
        for (Value& name : input->kind == Value::Kind::list ? std::span(input->items) : std::span(input, 1)) {
          name.text = prefix + name.string();
        }
      }
      const Value* type = node.find("type");
      if (type != nullptr && type->string() == "graph") {
        add_subgraph(node, own_name, around);
      } else {
        if (flat_.nodes.items.size() >= max_nodes) node.reject("the graph has more than {} nodes", max_nodes);
        flat_.inherited[node.key] = around;
        flat_.nodes.items.push_back(std::move(node));
      }
    }
  }

  void add_subgraph(Value& node, const std::string& own_name, const WeightKeys& around) {
    const Value* file = node.find("file");
    if (file == nullptr) node.reject("the subgraph {} needs a file", node.key);
    Value document = read(locate(*file));
    if (document["nodes"].items.empty()) node.reject("the subgraph {} has no nodes", node.key);
    const Value* input = node.find("input");
    const std::vector<std::string> inputs = input != nullptr ? input->strings() : std::vector<std::string>();
    const auto is_own_key = [](const Value& entry) {
      return entry.key == "type" || entry.key == "file" || entry.key == "input";
    };
    for (const Value& entry : node.items) {
      if (is_own_key(entry)) node.set_by.merge(entry.setters());
    }
    std::erase_if(node.items, is_own_key);
    if (const std::optional<Value> repeat = take_key(node, "repeat", document)) {
      add_copies(node, *repeat, document, inputs, {own_name, around});
    } else {
      inline_nodes(node, document, inputs, {own_name, around});
    }
    open_files_.pop_back();
  }

  /// Each copy's first input is the copy before it, and all share the other inputs.
  void add_copies(const Value& node, const Value& repeat, const Value& document, std::vector<std::string> inputs,
                  Placement place) {
    if (inputs.empty()) repeat.reject("the subgraph {} is repeated, so it needs an input", node.key);
    const std::size_t count = copy_count(repeat);
    for (const Value& entry : node.items) {
      const auto is_copy = [&](std::size_t number) { return entry.key == std::to_string(number); };
      // The file may have keys for more copies than --set leaves.
      if (!repeat.setters().empty() && entry.setters().empty()) continue;
      if (names_copy(entry) && std::ranges::none_of(std::views::iota(std::size_t{0}, count), is_copy))
        entry.reject("{} has no copy {}; it has {}, numbered from 0", node.key, entry.key, count);
    }
    for (std::size_t number = 0; number < count; ++number) {
      const Value keys = keys_of_copy(node, number);
      place.copy = number;
      inline_nodes(keys, document, inputs, place);
      inputs[0] = keys.key;
    }
    flat_.aliases[node.key] = inputs[0];
    if (count == 0) flat_.removed_by.merge(repeat.setters());
  }

  void inline_nodes(Value node, Value document, const std::vector<std::string>& inputs, const Placement& place) {
    if (++inlined_ > max_entries) node.reject("the graph has more than {} subgraphs", max_entries);
    const std::string prefix = node.key + '.';
    for (std::size_t position = 0; position < inputs.size(); ++position) {
      flat_.aliases.emplace(prefix + "input", inputs[position]);
      flat_.aliases.emplace(fmt::format("{}input:{}", prefix, position), inputs[position]);
    }
    Value own_keys{.origin = node.origin};
    for (const char* key : WeightKeys::names) {
      if (const std::optional<Value> entry = take_key(node, key, document)) own_keys.items.push_back(*entry);
    }
    const std::string last_node = document["nodes"].keys().back();
    specialize(document, node);
    for (Value& inner : document["nodes"].items) inner.set_by.insert(node.set_by.begin(), node.set_by.end());
    const Value* output = document.find("output");
    flat_.aliases[node.key] = prefix + (output != nullptr ? output->string() : last_node);
    add_nodes(document["nodes"], prefix, place.around.inside(own_keys, place.name, place.copy));
  }

  FlatDocument flat_;
  std::vector<fs::path> open_files_;
  std::size_t bytes_read_ = 0;
  std::size_t inlined_ = 0;  // subgraphs, with each copy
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
