#include "engine/runtime/model.hpp"

#include <boost/json.hpp>

#include "engine/support/version.hpp"

namespace sonoflow {
namespace {

namespace json = boost::json;

constexpr const char* format_version = "1";

/// Of everything that decides a result, so that a damaged copy is refused.
std::string checksum(const TensorFile& content) {
  return content.checksum(content.metadata.at("graph") + content.metadata.at("labels") +
                          content.metadata.at("pretrained"));
}

Model read_model(const std::string& path, const std::vector<std::string>& assignments, const Registry& registry) {
  TensorFile content = read_tensor_file(path);
  content.copy_values();
  auto& metadata = content.metadata;
  if (!metadata.contains("sonoflow_format")) throw Error("{} holds tensors, but is not a sonoflow model", path);
  if (metadata["sonoflow_format"] != format_version) {
    throw Error("{} has model format {}, but this sonoflow reads {}; use a newer one", path,
                metadata["sonoflow_format"], format_version);
  }
  boost::system::error_code error;
  const auto labels = json::try_value_to<std::vector<std::string>>(json::parse(metadata["labels"], error));
  const auto pretrained =
      json::try_value_to<std::map<std::string, std::string>>(json::parse(metadata["pretrained"], error));
  if (!pretrained || !labels || labels->empty() || !metadata.contains("graph") ||
      metadata["checksum"] != checksum(content)) {
    throw Error("{} is damaged: its content does not match its checksum", path);
  }
  const auto plugins = json::try_value_to<std::map<std::string, std::string>>(json::parse(metadata["plugins"], error));
  for (const auto& [type, plugin] : plugins ? *plugins : std::map<std::string, std::string>()) {
    if (registry.find(type) == nullptr) {
      throw UsageError(
          "{} needs the node {} from the plugin {}; name its folder with --plugins or in SONOFLOW_PLUGIN_PATH", path,
          type, plugin);
    }
  }
  Graph graph(parse_flat_document(metadata["graph"], path, assignments), registry);
  for (GraphNode& node : graph.nodes)
    node.pinned_weights = pretrained->contains(node.name) ? pretrained->at(node.name) : "";
  if (graph.sink) throw Error("{} holds a writer, which no model does", path);
  return {std::move(graph), *labels, std::move(content.tensors), *pretrained};
}

}  // namespace

NetworkWeights Model::weights_for(const Network& network) const {
  NetworkWeights weights = is_trained() ? NetworkWeights(network.size()) : network.initial_weights(0);
  for (int node = 0; node < network.size(); ++node) {
    const GraphNode& described = graph.nodes[node];
    for (const WeightInfo& weight : network[node].weights) {
      if (!is_trained()) {
        if (weight.kind == SONO_TUNED) continue;
        throw UsageError("{}: {} must be trained first: make a model with `sonoflow train`, or --tap an earlier node",
                         described.origin, described.title());
      }
      const auto stored = tensors.find(described.name + '.' + weight.name);
      if (stored == tensors.end() || stored->second.shape != weight.shape) {
        throw UsageError("{} needs {} of shape {}, but the model has {}", described.title(), weight.name, weight.shape,
                         stored == tensors.end() ? "none" : fmt::to_string(stored->second.shape));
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

Model make_model(const Network& network, const NetworkWeights& weights, std::vector<std::string> labels) {
  Model model{network.graph(), std::move(labels)};
  for (int node = 0; node < network.size(); ++node) {
    if (!network[node].weights_sha256.empty())
      model.pretrained[model.graph.nodes[node].name] = network[node].weights_sha256;
    for (std::size_t i = 0; i < weights[node].size(); ++i) {
      const WeightInfo& weight = network[node].weights[i];
      model.tensors[model.graph.nodes[node].name + '.' + weight.name] = {weight.shape, weights[node][i]};
    }
  }
  return model;
}

Model load_model(const std::string& name, const std::vector<std::string>& assignments, const Registry& registry) {
  if (is_tensor_file(name)) return read_model(name, assignments, registry);
  const fs::path bundled = bundled_graphs_folder() / "models" / (name + ".safetensors");
  if (std::error_code error;
      !fs::is_regular_file(name, error) && name.find('/') == std::string::npos && is_tensor_file(bundled))
    return read_model(bundled.string(), assignments, registry);
  return {Graph(load_document(name, assignments), registry)};
}

void save_model(const Model& model, OutputFile& file) {
  TensorFile content{{{"sonoflow_format", format_version},
                      {"graph", model.graph.to_toml()},
                      {"labels", json::serialize(json::value_from(model.labels))},
                      {"pretrained", json::serialize(json::value_from(model.pretrained))}},
                     model.tensors};
  json::object plugins;
  for (const GraphNode& node : model.graph.nodes) {
    if (!node.type->is_bundled) plugins[node.type->name] = node.type->library.filename().string();
  }
  if (!plugins.empty()) content.metadata["plugins"] = json::serialize(plugins);
  content.metadata["checksum"] = checksum(content);
  write_tensor_file(content, file);
  file.commit();
}

}  // namespace sonoflow
