// A graph with what training gave it, and the file that holds them.
#pragma once

#include "engine/runtime/network.hpp"
#include "engine/storage/output_guard.hpp"
#include "engine/storage/safetensors.hpp"

namespace sonoflow {

/// A graph that has not been trained is a model with no labels or tensors. A regression has one label, which names its
/// number, and a model that learned from no targets has none. A graph that only joins trained models has their labels.
struct Model {
  Graph graph;
  std::vector<std::string> labels{};
  std::map<std::string, StoredTensor> tensors{};  // named "node.weight"

  std::optional<Graph> as_trained{};  // if --set has changed the graph of a model file
  std::string normal_labels{};        // what --normal named in training, with commas

  bool is_trained() const { return !labels.empty() || !tensors.empty(); }

  /// For a network prepared from this graph. Throws if one is missing or has another shape.
  NetworkWeights weights_for(const Network& network) const;

  /// Of its graph, labels and tensors, the revision of our numerics, and the builds of plugins that are not bundled.
  std::string digest() const;

  /// The model file or the graph's files, and the local files that its nodes' settings name. A loaded network also
  /// knows the files that those name in turn.
  std::vector<fs::path> files_read() const;
};

Model make_model(const Network& network, const NetworkWeights& weights, std::vector<std::string> labels);
/// The same without the weights and plugins that only a loss needs, such as a teacher's, and without those losses.
Model make_lean_model(const Network& network, const NetworkWeights& weights, std::vector<std::string> labels);

/// `name` is a tensor file, or a bundled model's name.
std::optional<fs::path> find_model_file(const std::string& name);
/// `name` is a model file, a graph file or a bundled one's name; `assignments` are those of --set.
Model load_model(const std::string& name, const std::vector<std::string>& assignments, const Registry& registry);
/// `path` is the file's; from there the model finds local pretrained weights. Once this returns, the model would
/// survive a loss of power.
void save_model(const Model& model, OutputFile& file, const fs::path& path = {});

/// Whether the file is a model as `train` wrote it.
Provenance provenance_of_model(const fs::path& path);

}  // namespace sonoflow
