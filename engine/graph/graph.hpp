// A checked graph: known types, valid settings, no cycles, and its nodes in an order that runs.
#pragma once

#include <optional>

#include "engine/document/document.hpp"
#include "engine/graph/stages.hpp"
#include "engine/plugins/registry.hpp"

namespace sonoflow {

/// One output of a node; an empty port means its first.
struct Link {
  int node;
  std::string port{};

  bool operator==(const Link&) const = default;
};

struct GraphNode {
  std::string name, origin;
  const NodeType* type = nullptr;
  Settings settings{};
  std::vector<Link> inputs{};
  fs::path folder{};  // of the file that holds it
  /// In a model: the SHA-256 of the only pretrained weights that it may open; empty for none.
  std::optional<std::string> pinned_weights{};

  /// Null if its type has no such parameter.
  Setting* setting(std::string_view parameter);
  /// Such as "node fc1 (dense)".
  std::string title() const;
};

/// A flag for each node.
using NodeSet = std::vector<bool>;

class Graph {
 public:
  Graph(const FlatDocument& document, const Registry& registry);

  /// Node 0 is the source, and each node comes after its inputs. Equal nodes without weights or
  /// randomness have been made one.
  std::vector<GraphNode> nodes;
  std::optional<GraphNode> sink;
  std::vector<Stage> stages;

  int size() const { return static_cast<int>(nodes.size()); }

  /// Of "node", "node:port" or a subgraph's name. `origin` is for the error.
  Link find(const std::string& name, const std::string& origin) const;
  /// The nodes, other than losses, that no transform reads.
  std::vector<int> outputs() const;
  /// The output that a classifier is judged by: its last.
  Link decision() const { return {outputs().back()}; }
  /// Whether a loss lets a clip have any number of labels.
  bool takes_several_labels() const;
  /// `targets` and all that they depend on.
  NodeSet upstream(const std::vector<int>& targets) const;
  /// `marked` and all that depends on it.
  NodeSet downstream(NodeSet marked) const;
  NodeSet frozen(const Stage& stage) const;

  /// Flat, with every default written out, and without the sink.
  std::string to_toml() const;
  std::string to_dot() const;

 private:
  std::map<std::string, int> positions_;
  std::map<std::string, std::string> aliases_;
};

}  // namespace sonoflow
