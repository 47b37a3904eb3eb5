// Weights that a node starts from, in place of random ones: a model's, or named tensors of a safetensors file.
#pragma once

#include <memory>

#include "engine/document/weight_keys.hpp"
#include "engine/storage/safetensors.hpp"

namespace sonoflow {

struct WeightInfo;

/// What a node's `tensors` table says of one weight.
struct TensorChoice {
  std::string name{};           // of a tensor, or of the module that holds it
  std::optional<float> fill{};  // in place of a name: every value
  std::vector<Index> axes{};    // for each of the weight's axes, the file's; empty for the usual order
  std::vector<Index> rows{};    // the first and the end, along the file's first axis; empty for all
};

/// Tensors of a file, by name.
struct NamedTensors {
  std::string file;  // its path if it is local, and otherwise its name on the hub
  bool is_local;
  std::string module;  // what the tensors' names start with
  std::string kernel_axes;
  std::map<std::string, TensorChoice> choices{};  // by weight, or by layer
  bool is_asked_for = false;                      // by the node's own keys, rather than by a subgraph's

  /// `table` holds the engine's keys of the node, whose name in its own file is `name`. `keys` has them applied.
  NamedTensors(const Value& table, const std::string& name, const WeightKeys& keys);
};

/// The files that have been read, by `NamedTensors::file`, so that many nodes read one once.
using OpenTensorFiles = std::map<std::string, TensorFile>;

struct GivenWeights {
  std::optional<NamedTensors> named{};
  /// Otherwise a model's, by weight, and the axes of each that count the classes.
  std::map<std::string, StoredTensor> tensors{};
  std::multimap<std::string, std::size_t> class_axes{};

  bool needs_hub() const { return named && !named->is_local; }
  /// In the node's own layout. They must be copied before they are changed. This and `digest` may download.
  std::vector<Buffer> read(const std::vector<WeightInfo>& weights, OpenTensorFiles& files) const;
  /// Of all that decides the values.
  std::string digest() const;
  /// With the class that was at `order[i]` at i.
  GivenWeights with_classes(const std::vector<Index>& order) const;
};

}  // namespace sonoflow
