// What lies behind a Pipeline.
#pragma once

#include <sonoflow/pipeline.hpp>

#include "engine/runtime/compiled_model.hpp"

namespace sonoflow {

struct Pipeline::Engine {
  Engine(const std::string& name, const PipelineOptions& options);

  /// The first call loads them; `paths` help if the graph does not suit usual audio.
  CompiledModels& compiled_models(std::span<const std::string> paths = {}, std::span<const Recording> probed = {});

  /// As Pipeline::classify, for files or stretches that have been probed.
  void classify(const std::vector<Recording>& recordings, const std::function<void(const Decision&)>& take);

  const Registry registry;
  const Model model;
  const Link output;
  const int threads;
  const Reader reader;

 private:
  std::mutex mutex_;
  std::optional<CompiledModels> compiled_models_;
};

}  // namespace sonoflow
