#include "engine/runtime/model.hpp"

#include <boost/json.hpp>

#include "common/posterior.hpp"
#include "engine/runtime/model_nodes.hpp"
#include "engine/runtime/reader.hpp"
#include "engine/support/text.hpp"
#include "engine/support/version.hpp"

namespace sonoflow {
namespace {

namespace json = boost::json;

/// A model that holds all its losses needs only the first.
constexpr const char* plain_format = "1";
constexpr const char* latest_format = "2";

/// In the order of TargetKind.
constexpr std::array target_words{"one", "several", "numbers", "none"};

/// Of everything that decides a result, so that a damaged copy is refused.
std::string checksum(const TensorFile& content) {
  const auto& metadata = content.metadata;
  std::string text = metadata.at("graph") + metadata.at("labels") + metadata.at("pretrained");
  for (const char* key : {"files", "omitted", "normal"}) text += metadata.contains(key) ? metadata.at(key) : "";
  return content.checksum(text);
}

std::string omitted_entry(const Graph& graph) {
  const char* targets = target_words.at(static_cast<std::size_t>(graph.target_kind()));
  return json::serialize(json::object{{"losses", json::value_from(graph.omitted_losses)}, {"targets", targets}});
}

void read_omitted(Graph& graph, const std::string& text, const std::string& path) {
  try {
    const json::value entry = json::parse(text);
    graph.omitted_losses = json::value_to<std::vector<std::string>>(entry.at("losses"));
    const auto* word = std::ranges::find(target_words, json::value_to<std::string>(entry.at("targets")));
    if (word == target_words.end()) throw Error("its kind of targets is unknown");
    graph.given_targets = static_cast<TargetKind>(word - target_words.begin());
  } catch (const std::exception& error) {
    throw Error(fmt::format("{} is damaged: its list of omitted losses cannot be read: {}", path, error.what()));
  }
}

/// The nodes that a result may need, and the losses that need no weights or plugin besides.
NodeSet worth_keeping(const Network& network) {
  const Graph& graph = network.graph();
  NodeSet is_read(graph.size());
  for (const GraphNode& node : graph.nodes) {
    for (const Link& input : node.inputs) is_read[input.node] = true;
  }
  std::vector<int> ends{graph.decision().node};
  for (const auto& [name, link] : graph.named_outputs) ends.push_back(link.node);
  for (int node = 0; node < graph.size(); ++node) {
    if (!is_read[node] && graph.nodes[node].type->role != SONO_LOSS) ends.push_back(node);
  }
  const NodeSet needed = graph.upstream(ends);
  NodeSet costly(graph.size());
  for (int node = 0; node < graph.size(); ++node) {
    const NodeType& type = *graph.nodes[node].type;
    const bool has_weights = !network[node].weights.empty() || !network[node].used.weights_sha256.empty();
    costly[node] = !needed[node] && (!type.is_bundled || (has_weights && type.role != SONO_LOSS));
  }
  costly = graph.downstream(costly);
  std::ranges::copy_if(graph.losses(), std::back_inserter(ends), [&](int loss) { return !costly[loss]; });
  return graph.upstream(ends);
}

fs::path real_folder_of(const fs::path& path) {
  std::error_code error;
  return fs::weakly_canonical(fs::absolute(path), error).parent_path();
}

/// One node's entry in the metadata "files", for a model at `path`. JSON holds only UTF-8.
json::object files_entry(const UsedFiles& used, const fs::path& path) {
  std::vector<std::string> places;
  for (const fs::path& place : used.weights_places) {
    const fs::path real = fs::weakly_canonical(place.parent_path()) / place.filename();
    if (!path.empty()) places.push_back(real.lexically_proximate(real_folder_of(path)).string());
    places.push_back(real.string());
  }
  std::erase_if(places, [](const std::string& place) { return !is_utf8(place); });
  json::object entry;
  const auto is_text = [](const auto& file) { return is_utf8(file.second); };
  if (!used.texts.empty() && std::ranges::all_of(used.texts, is_text)) entry["texts"] = json::value_from(used.texts);
  if (!places.empty()) {
    entry["weights"] = used.weights_name;
    entry["places"] = json::value_from(places);
  }
  return entry;
}

UsedFiles used_files(const json::object& entry, const fs::path& path) {
  UsedFiles used;
  if (entry.contains("texts")) used.texts = json::value_to<std::map<std::string, std::string>>(entry.at("texts"));
  if (!entry.contains("weights")) return used;
  used.weights_name = json::value_to<std::string>(entry.at("weights"));
  const auto places = json::value_to<std::vector<std::string>>(entry.at("places"));
  constexpr std::size_t most_places = 2;  // from the model's folder, and from the root
  if (places.size() > most_places) throw Error(fmt::format("a file has more than {} places", most_places));
  const fs::path folder = real_folder_of(path);
  used.weights_places = {folder / fs::path(used.weights_name).filename()};
  for (const std::string& place : places) used.weights_places.push_back(folder / place);
  return used;
}

/// `files` is that metadata, or empty; `hashes` are those of each node's pretrained weights.
void pin_files(Graph& graph, const std::string& files, const std::map<std::string, std::string>& hashes,
               const std::string& path) {
  try {
    const json::object entries = files.empty() ? json::object() : json::parse(files).as_object();
    for (GraphNode& node : graph.nodes) {
      if (entries.contains(node.name)) node.files.trained = used_files(entries.at(node.name).as_object(), path);
      if (hashes.contains(node.name)) node.files.trained.weights_sha256 = hashes.at(node.name);
      node.files.is_pinned = true;
    }
  } catch (const std::exception& error) {
    throw Error(fmt::format("{} is damaged: its list of files cannot be read: {}", path, error.what()));
  }
}

/// Gives the graph the labels of its key `classes`, and the kind of targets that its decision stands for.
void list_classes(Graph& graph, const FlatDocument& document) {
  const auto refuse = [&](const std::string& reason) {
    throw UsageError(fmt::format("{}: classes cannot be used: {}", document.classes_origin, reason));
  };
  if (!graph.losses().empty()) refuse("the graph has a loss, so it takes its classes from the data");
  if (!graph.labels.empty()) refuse("the graph has the classes of the model in it");
  graph.labels = document.classes;
  graph.has_listed_labels = true;

  std::vector<std::string> warnings;  // they come again when the graph is prepared for real audio
  const FileRemarks holding(warnings);
  const Link decision = graph.decision();
  const Spec input = Reader(graph.nodes[0]).plan("", assumed_media).sized_spec();
  const Network network(graph, input, std::ssize(graph.labels), graph.upstream({decision.node}));
  const Spec& scores = network.spec(network.slot(decision));
  if (!scores.ends_with({"class"})) {
    refuse(fmt::format(R"({} gives {}; the scores must come from a dense with units = "classes")",
                       graph.nodes[decision.node].title(), message(scores)));
  }
  graph.given_targets = scores.quantity == presence ? TargetKind::several_labels : TargetKind::one_label;
  if (holds_numbers(scores)) graph.given_targets = TargetKind::numbers;
}

Model read_model(const std::string& path, const std::vector<std::string>& assignments, const Registry& registry) {
  TensorFile content = read_tensor_file(path);
  content.copy_values();
  auto& metadata = content.metadata;
  if (!metadata.contains("sonoflow_format"))
    throw Error(fmt::format("{} holds tensors, but is not a sonoflow model", path));
  if (metadata["sonoflow_format"] != plain_format && metadata["sonoflow_format"] != latest_format) {
    throw Error(fmt::format("{} has model format {}, but this sonoflow reads up to {}; use a newer one", path,
                            metadata["sonoflow_format"], latest_format));
  }
  boost::system::error_code error;
  const auto labels = json::try_value_to<std::vector<std::string>>(json::parse(metadata["labels"], error));
  const auto pretrained =
      json::try_value_to<std::map<std::string, std::string>>(json::parse(metadata["pretrained"], error));
  if (!pretrained || !labels || !metadata.contains("graph") || metadata["checksum"] != checksum(content)) {
    throw Error(fmt::format("{} is damaged: its content does not match its checksum", path));
  }
  const auto plugins = json::try_value_to<std::map<std::string, std::string>>(json::parse(metadata["plugins"], error));
  for (const auto& [type, plugin] : plugins ? *plugins : std::map<std::string, std::string>()) {
    if (const NodeType* found = registry.find(type); found == nullptr || found->is_bundled) {
      throw UsageError(fmt::format(
          "{} needs the node {} from the plugin {}; name its folder with --plugins or in SONOFLOW_PLUGIN_PATH", path,
          type, plugin));
    }
  }
  Graph graph(parse_flat_document(metadata["graph"], path, assignments), registry);
  pin_files(graph, metadata["files"], *pretrained, path);
  if (metadata.contains("omitted")) read_omitted(graph, metadata["omitted"], path);
  if (!graph.writers.empty()) throw Error(fmt::format("{} holds a writer, which no model does", path));
  Model model{std::move(graph), *labels, std::move(content.tensors)};
  model.normal_labels = metadata["normal"];
  if (!assignments.empty()) model.as_trained.emplace(parse_flat_document(metadata["graph"], path, {}), registry);
  return model;
}

}  // namespace

NetworkWeights Model::weights_for(const Network& network) const {
  const bool has_learned = !tensors.empty();
  NetworkWeights weights = has_learned ? NetworkWeights(network.size()) : network.initial_weights(0);
  for (int node = 0; node < network.size(); ++node) {
    const GraphNode& described = graph.nodes[node];
    for (const WeightInfo& weight : network[node].weights) {
      if (!has_learned) {
        if (weight.kind == SONO_TUNED || described.given) continue;
        throw UsageError(
            fmt::format("{}: {} must be trained first: make a model with `sonoflow train`, or --tap an earlier node",
                        described.origin, described.title()));
      }
      const auto stored = tensors.find(described.name + '.' + weight.name);
      if (stored == tensors.end() || stored->second.shape != weight.shape) {
        throw UsageError(fmt::format("{} needs {} of shape {}, but the model has {}", described.title(), weight.name,
                                     weight.shape,
                                     stored == tensors.end() ? "none" : fmt::to_string(stored->second.shape)));
      }
      weights[node].push_back(stored->second.values);
    }
  }
  return weights;
}

std::string Model::digest() const {
  std::string text = fmt::format("numerics {}\n", numerics_revision);
  text += graph.to_toml() + json::serialize(json::value_from(labels));
  for (const GraphNode& node : graph.nodes) text += node.type->is_bundled ? "" : node.type->build();
  return TensorFile{{}, tensors}.checksum(text);
}

std::vector<fs::path> Model::files_read() const {
  std::vector<fs::path> paths = graph.files;
  for (const GraphNode& node : graph.nodes) {
    for (const auto& [name, path] : node.files.named_files()) paths.push_back(path);
    std::ranges::copy(node.files.find(node.files.trained.weights_name), std::back_inserter(paths));
  }
  return paths;
}

Model make_model(const Network& network, const NetworkWeights& weights, std::vector<std::string> labels) {
  Model model{network.graph(), std::move(labels)};
  for (int node = 0; node < network.size(); ++node) {
    model.graph.nodes[node].files.trained = network[node].used;
    model.graph.nodes[node].given = nullptr;
    for (std::size_t i = 0; i < weights[node].size(); ++i) {
      const WeightInfo& weight = network[node].weights[i];
      model.tensors[model.graph.nodes[node].name + '.' + weight.name] = {weight.shape, weights[node][i]};
    }
  }
  return model;
}

Model make_lean_model(const Network& network, const NetworkWeights& weights, std::vector<std::string> labels) {
  Model model = make_model(network, weights, std::move(labels));
  const Graph& whole = network.graph();
  const NodeSet kept = worth_keeping(network);
  if (!contains(kept, false)) return model;
  model.graph = model.graph.subset(kept);
  model.graph.is_stored = true;
  const bool has_labels_of_teacher = whole.target_kind() == TargetKind::none && !whole.labels.empty();
  if (!has_labels_of_teacher) model.graph.given_targets = whole.target_kind();
  for (int node = 0; node < whole.size(); ++node) {
    if (kept[node]) continue;
    const GraphNode& omitted = whole.nodes[node];
    if (omitted.type->role == SONO_LOSS) model.graph.omitted_losses.push_back(omitted.name);
    for (const WeightInfo& weight : network[node].weights) model.tensors.erase(omitted.name + '.' + weight.name);
  }
  return model;
}

std::optional<fs::path> find_model_file(const std::string& name) {
  if (is_tensor_file(name)) return name;
  const fs::path bundled = bundled_graphs_folder() / "models" / (name + ".safetensors");
  std::error_code error;
  const bool may_be_bundled = !fs::is_regular_file(name, error) && name.find('/') == std::string::npos;
  return may_be_bundled && is_tensor_file(bundled) ? std::optional(bundled) : std::nullopt;
}

Model load_model(const std::string& name, const std::vector<std::string>& assignments, const Registry& registry) {
  if (const auto path = find_model_file(name)) return read_model(path->string(), assignments, registry);
  const FlatDocument document = load_document(name, assignments);
  Model model{graph_with_models(document, registry)};
  if (!document.classes.empty()) list_classes(model.graph, document);
  if (model.graph.losses().empty()) model.labels = model.graph.labels;
  return model;
}

void save_model(const Model& model, OutputFile& file, const fs::path& path) {
  std::map<std::string, std::string> pretrained;
  json::object files;
  for (const GraphNode& node : model.graph.nodes) {
    const UsedFiles& used = node.files.trained;
    if (!used.weights_sha256.empty()) pretrained[node.name] = used.weights_sha256;
    if (const json::object entry = files_entry(used, path); !entry.empty()) files[node.name] = entry;
  }
  TensorFile content{{{"sonoflow_format", plain_format},
                      {"graph", model.graph.to_toml()},
                      {"labels", json::serialize(json::value_from(model.labels))},
                      {"pretrained", json::serialize(json::value_from(pretrained))}},
                     model.tensors};
  json::object plugins;
  for (const GraphNode& node : model.graph.nodes) {
    if (!node.type->is_bundled) plugins[node.type->name] = node.type->library.filename().string();
  }
  if (!plugins.empty()) content.metadata["plugins"] = json::serialize(plugins);
  if (!files.empty()) content.metadata["files"] = json::serialize(files);
  if (!model.graph.omitted_losses.empty() || (model.graph.given_targets && model.graph.losses().empty())) {
    content.metadata["sonoflow_format"] = latest_format;
    content.metadata["omitted"] = omitted_entry(model.graph);
  }
  if (!model.normal_labels.empty()) {
    content.metadata["sonoflow_format"] = latest_format;
    content.metadata["normal"] = model.normal_labels;
  }
  content.metadata["checksum"] = checksum(content);
  write_tensor_file(content, file);
  file.commit_durably();
}

Provenance provenance_of_model(const fs::path& path) {
  if (!is_tensor_file(path)) return Provenance::foreign();
  try {
    const TensorFile content = read_tensor_file(path);
    if (!content.metadata.contains("sonoflow_format")) return Provenance::foreign();
    return content.metadata.at("checksum") == checksum(content) ? Provenance::own() : Provenance::changed();
  } catch (const std::exception&) {
    return Provenance::foreign();
  }
}

}  // namespace sonoflow
