// A model, prepared for each kind of audio that it meets.
#pragma once

#include <list>
#include <mutex>

#include "engine/runtime/blocks.hpp"
#include "engine/runtime/model.hpp"
#include "engine/runtime/pass.hpp"
#include "engine/runtime/reader.hpp"

namespace sonoflow {

struct CompiledModel {
  CompiledModel(const Model& model, const Link& output, const Spec& input);

  Network network;
  BoundWeights weights;
  ExecutionPlan execution;
  Blocks blocks;

  /// Makes the nodes ready to run, and binds their weights.
  void load();

  const Spec& spec() const { return network.spec(execution.outputs[0]); }
  /// The output for one clip's samples.
  Batch run(Batch samples) const;
};

/// Any thread may use it.
class CompiledModels {
 public:
  /// Compiles the model for usual audio or, if the graph does not suit that, for the first of `paths`
  /// that it does suit. So a wrong graph, or weights that cannot be had, show before any work.
  /// `probed` has one for each path, if the caller has them.
  CompiledModels(const Model& model, Link output, std::span<const std::string> paths = {},
                 std::span<const Recording> probed = {});

  const Model& model() const { return *model_; }
  const Reader& reader() const { return reader_; }
  /// Throws if the graph does not suit this audio. Only the last few that were asked for are kept here.
  std::shared_ptr<const CompiledModel> operator[](const Spec& input);

  /// What the model gives for the audio that it was first compiled for.
  const Spec& usual_output() const { return first_.compiled->spec(); }

  /// Of all that decides the results, other than the audio.
  std::string digest() const;
  /// The files that the graph was read from, and those that its nodes have read.
  std::vector<fs::path> files_read() const { return first_.compiled->network.files_read(); }

 private:
  struct Entry {
    Spec input{};
    std::shared_ptr<CompiledModel> compiled{};
  };

  void prepare_first(std::span<const std::string> paths, std::span<const Recording> probed);

  const Model* model_;
  Link output_;
  Reader reader_;
  std::mutex mutex_;
  Entry first_;
  std::vector<std::string> first_warnings_;  // shown only if such audio comes
  std::list<Entry> recent_;                  // the latest first
};

}  // namespace sonoflow
