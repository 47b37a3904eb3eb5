// A model, prepared for each kind of audio that it meets.
#pragma once

#include <list>
#include <mutex>

#include "engine/runtime/blocks.hpp"
#include "engine/runtime/model.hpp"
#include "engine/runtime/pass.hpp"
#include "engine/runtime/reader.hpp"
#include "engine/runtime/stateful_node.hpp"

namespace sonoflow {

struct CompiledModel {
  /// Only the nodes that the outputs depend on are prepared and run.
  CompiledModel(const Model& model, const std::vector<Link>& outputs, const Spec& input);

  Network network;
  BoundWeights weights;
  ExecutionPlan execution;
  Blocks blocks;
  std::vector<StatefulNode> stateful_nodes;  // in the order of the graph
  std::vector<Spec> output_specs;            // the network's, but an anomaly score says that it is one

  /// Makes the nodes ready to run, and binds their weights.
  void load();

  const Spec& spec(std::size_t output = 0) const { return output_specs[output]; }
};

/// Any thread may use it.
class CompiledModels {
 public:
  /// Compiles the model for usual audio or, if the graph does not suit that, for the first of `paths`
  /// that it does suit. So a wrong graph, or weights that cannot be had, show before any work.
  /// `probed` has one for each path, if the caller has them.
  CompiledModels(const Model& model, std::vector<Link> outputs, std::span<const std::string> paths = {},
                 std::span<const Recording> probed = {});
  CompiledModels(const Model& model, const Link& output, std::span<const std::string> paths = {},
                 std::span<const Recording> probed = {})
      : CompiledModels(model, std::vector{output}, paths, probed) {}

  const Model& model() const { return *model_; }
  const std::vector<Link>& outputs() const { return outputs_; }
  const Reader& reader() const { return reader_; }
  /// Throws if the graph does not suit this audio. Only the last few that were asked for are kept here.
  std::shared_ptr<const CompiledModel> operator[](const Spec& input);

  /// What the model gives for the audio that it was first compiled for.
  const Spec& usual_output(std::size_t output) const { return first_.compiled->spec(output); }

  /// Of all that decides an output's results, other than the audio. The other outputs have no part in it.
  std::string digest(std::size_t output) const;
  /// The files that the graph was read from, and those that its nodes have read.
  std::vector<fs::path> files_read() const { return first_.compiled->network.files_read(); }

 private:
  struct Entry {
    Spec input{};
    std::shared_ptr<CompiledModel> compiled{};
  };

  void prepare_first(std::span<const std::string> paths, std::span<const Recording> probed);

  const Model* model_;
  std::vector<Link> outputs_;
  Reader reader_;
  std::mutex mutex_;
  Entry first_;
  std::vector<std::string> first_warnings_;  // shown only if such audio comes
  std::list<Entry> recent_;                  // the latest first
};

/// What `tap` names: one of the graph's [outputs], a writer's input, or a node. If it is empty, the only writer's input
/// or else the decision. `name` is the model's, for the error if there is no single choice.
Link choose_output(const std::string& name, const std::string& tap, const Model& model);

}  // namespace sonoflow
