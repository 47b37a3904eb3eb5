// A graph prepared for one kind of audio. It holds no weights, so folds and threads share it.
#pragma once

#include <compare>

#include "engine/graph/graph.hpp"
#include "engine/plugins/node_instance.hpp"
#include "engine/support/buffer.hpp"
#include "engine/support/profile.hpp"

namespace sonoflow {

/// One output of a node, by number.
struct Slot {
  int node = 0, port = 0;

  auto operator<=>(const Slot&) const = default;
};

struct NetworkNode : PreparedNode {
  std::shared_ptr<NodeInstance> instance;  // none for the source, or a node that is not needed
  std::vector<Slot> inputs;
};

/// [node][weight]. Copies share their memory.
using NetworkWeights = std::vector<std::vector<Buffer>>;

/// The tensors of one whole-file clip may not take more.
inline constexpr Index max_clip_bytes = Index{16} << 30;

class Network {
 public:
  /// Prepares the `needed` nodes of a graph that outlives this. Without labels, `class_count` is 0.
  Network(const Graph& graph, const Spec& audio, Index class_count, const NodeSet& needed);

  /// The same, with the shapes that random nodes give in training unless they are `frozen`.
  /// It shares the nodes that this leaves as they are.
  Network for_training(const NodeSet& frozen) const;

  /// Makes the nodes ready to run, which a check does not need.
  void load();

  /// Of the files and pretrained weights that the loaded nodes use.
  std::string file_digests() const;
  /// The same for one node, with any weights that the graph gives it.
  std::string digest_of_files(int node) const;
  /// Those files, and the ones that the graph was read from.
  std::vector<fs::path> files_read() const;

  const Graph& graph() const { return *graph_; }
  int size() const { return graph_->size(); }
  const NetworkNode& operator[](int node) const { return nodes_[node]; }
  const Spec& spec(Slot slot) const { return nodes_[slot.node].outputs[slot.port]; }
  Slot slot(const Link& link) const;

  /// Of the nodes whose weights the graph gives; none for the others, nor for those on the hub unless it
  /// `may_download`.
  NetworkWeights given_weights(bool may_download) const;
  /// Those, and for each other node weights that depend on the seed and its name alone.
  NetworkWeights initial_weights(std::uint64_t seed) const;
  /// Copies of the weights of the `chosen` nodes; the others stay shared.
  NetworkWeights copy_weights(NetworkWeights weights, const NodeSet& chosen) const;

  /// For a node whose inputs' axis of any length has `input_length`, that of its outputs.
  Index output_length(int node, Index input_length) const;
  /// For each node, that length for a clip of `samples`.
  std::vector<Index> lengths(Index samples) const;
  /// Bytes in all tensors of one clip of `samples`.
  Index footprint(Index samples) const;

  /// Runs `work`, and adds the node's name to its error.
  template <class Work>
  void blame(int node, const Work& work) const {
    const GraphNode& described = graph_->nodes[node];
    const profile::Span span(described.name);
    const ActivityScope working(described.activity());
    try {
      work();
    } catch (const std::bad_alloc&) {
      throw NodeError(described.name, "out of memory", described.title());
    } catch (const Error& error) {
      throw NodeError(described.name, error.what(), described.title());
    }
  }

 private:
  void prepare(int node, bool training);

  const Graph* graph_;
  Index class_count_;
  std::vector<NetworkNode> nodes_;
};

std::vector<float*> pointers_to(const std::vector<Buffer>& buffers);

}  // namespace sonoflow
