// A checked graph: known types, valid settings, no cycles, and its nodes in an order that runs.
#pragma once

#include <optional>

#include "engine/document/document.hpp"
#include "engine/graph/given_weights.hpp"
#include "engine/graph/stages.hpp"
#include "engine/graph/target_kind.hpp"
#include "engine/plugins/node_files.hpp"
#include "engine/plugins/registry.hpp"
#include "engine/support/activity.hpp"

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
  NodeFiles files{};
  double loss_weight = 1;                       // what training multiplies a loss by
  std::shared_ptr<const GivenWeights> given{};  // null if its weights start at random
  bool is_frozen = false;                       // in every stage
  double learning_rate_scale = 1;
  bool is_of_model = false;  // it stands for a node of a trained model that the graph names

  /// Null if its type has no such parameter.
  Setting* setting(std::string_view parameter);
  /// Whether its type has this parameter, which then goes before the engine's key of the same name.
  bool declares(std::string_view parameter) const;
  /// What a loss compares its input with; none for other nodes.
  TargetKind target_kind() const;
  /// Such as "node fc1 (dense)".
  std::string title() const;
  /// This thread's activity, but in this node.
  Activity activity() const;
};

/// A flag for each node.
using NodeSet = std::vector<bool>;

/// What a node of a trained model brings into a graph that names the model.
struct TrainedNode {
  UsedFiles files;
  std::shared_ptr<const GivenWeights> weights;
};

/// The name in [outputs] that makes a graph without targets a detector of anomalies.
inline constexpr const char* anomaly_output = "anomaly";

class Graph {
 public:
  /// `trained` is by the name of a node.
  Graph(const FlatDocument& document, const Registry& registry, const std::map<std::string, TrainedNode>& trained = {});

  /// Node 0 is the source, and each node comes after its inputs. Equal nodes without weights or
  /// randomness, that read the same files, have been made one.
  std::vector<GraphNode> nodes;
  std::vector<GraphNode> writers;
  std::map<std::string, Link> named_outputs;  // of [outputs]
  std::vector<Stage> stages;
  std::optional<Link> output;               // the decision, if the graph names it
  Assignments assignments;                  // of --set
  std::vector<fs::path> files;              // that it was read from
  bool is_stored;                           // in a model
  bool has_auto_labels;                     // it is the graph for one label, until the data says otherwise
  bool has_chosen_labels;                   // a model or its parameter `labels` has said what the labels are
  std::vector<std::string> labels;          // that given weights score; empty if none do
  bool has_listed_labels = false;           // by its key `classes`, so they keep their order
  std::optional<TargetKind> given_targets;  // what those weights, or those of a model, learned from
  std::vector<std::string> omitted_losses;  // that a model was trained with, but does not hold

  int size() const { return static_cast<int>(nodes.size()); }

  /// Of "node", "node:port" or a subgraph's name. `origin` is for the error.
  Link find(const std::string& name, const std::string& origin) const;
  /// Null if no writer has that name.
  const GraphNode* find_writer(const std::string& name) const;
  /// The nodes that may be the decision: those that nothing reads and, if there are losses, that follow from what one
  /// of them judges. Only if there is no such node, those that feed a loss and nothing else.
  std::vector<int> outputs() const;
  /// What a classifier is judged by: `output`, or else the only one of `outputs`. Throws if there are several, except
  /// in a model, which takes the last.
  Link decision() const;
  std::vector<int> losses() const;
  /// That of the first loss that takes targets. A graph with no loss has `given_targets`, or else one label.
  TargetKind target_kind() const;
  bool takes_several_labels() const { return target_kind() == TargetKind::several_labels; }
  /// Whether it learns from normal sound alone, and its decision says how far a clip lies from that.
  bool finds_anomalies() const;
  /// Whether a loss has the setting target = "frame".
  bool takes_frame_targets() const;
  /// `targets` and all that they depend on.
  NodeSet upstream(const std::vector<int>& targets) const;
  /// `marked` and all that depends on it.
  NodeSet downstream(NodeSet marked) const;
  NodeSet frozen(const Stage& stage) const;

  /// Only the `kept` nodes, which include their inputs, the decision and the named outputs.
  Graph subset(const NodeSet& kept) const;
  /// Puts the classes of the given weights into the order of `wanted`, which are the labels of `owner`. Throws if those
  /// are other labels. Those that the graph lists itself are only checked.
  void order_labels(const std::vector<std::string>& wanted, const std::string& owner);

  /// Flat, with every default written out, and without the writers.
  std::string to_toml() const;
  std::string to_dot() const;

 private:
  void name_outputs(const Value& table);
  void record_assignments(const FlatDocument& document);

  std::map<std::string, int> positions_;
  std::map<std::string, std::string> aliases_;
};

}  // namespace sonoflow
