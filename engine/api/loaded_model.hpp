// A model or graph that is ready to give results in memory. `Pipeline` and `evaluate` are built on it.
#pragma once

#include <sonoflow/pipeline.hpp>

#include "engine/runtime/clip_result.hpp"
#include "engine/runtime/compiled_model.hpp"

namespace sonoflow {

/// Any number of threads may use it. The first clip that fails ends a call with an error.
class LoadedModel {
 public:
  /// Files, with what their reader has found in each if they have been probed.
  struct Files {
    std::vector<std::string> paths;
    std::vector<Recording> probed{};

    static Files of(std::vector<Recording> recordings);
  };

  /// `tap`, if not empty, names the node whose output is wanted.
  LoadedModel(const std::string& name, const std::vector<std::string>& settings, const std::string& tap,
              Registry registry);

  const Model& model() const { return model_; }
  const Reader& reader() const { return reader_; }

  /// Makes any gates let every clip through, and warns of that. It must come before other threads use this.
  void open_gates();

  /// Of all clips, in order.
  std::vector<Output> outputs(const Files& files);
  /// Passes on each file's decision, in order.
  void classify(const Files& files, const std::function<void(const Decision&)>& take);

 private:
  /// The first call loads them; the files help if the graph does not suit usual audio.
  CompiledModels& compiled_models(const Files& files);
  void for_each_clip(const Files& files, const char* task, const std::function<void(const ClipResult&)>& take);

  Registry registry_;
  Model model_;
  Link output_;
  Reader reader_;
  bool asks_gates_ = true;
  std::mutex mutex_;
  std::optional<CompiledModels> compiled_models_;
};

}  // namespace sonoflow
