// sonoflow inside another program. Link sonoflow::pipeline; plugins do not need this header.
#pragma once

#include <functional>
#include <memory>
#include <sonoflow/call_options.hpp>
#include <sonoflow/spec.hpp>
#include <span>
#include <string>
#include <vector>

namespace sonoflow {

/// Audio in memory, at any rate and with any channels: the graph's reader converts it as it would a file.
struct Samples {
  std::span<const float> interleaved;  // full scale is 1
  Index rate = 0;
  Index channels = 1;
};

/// One clip's result.
struct Output {
  double start = 0, end = 0;  // seconds
  Spec spec;                  // every axis has its size
  std::vector<float> values;  // the last axis varies fastest
};

/// For a whole recording, from its clips' mean log-posterior.
struct Decision {
  std::string label;  // empty if a gate dropped every clip
  float score = 0;
  std::vector<float> scores{};          // in the order of Pipeline::labels()
  std::vector<std::string> warnings{};  // such as that its file is cut off
};

struct PipelineOptions {
  std::vector<std::string> settings{};  // as for --set
  std::vector<std::string> plugins{};   // besides those installed and in SONOFLOW_PLUGIN_PATH
  std::string tap{};                    // a node whose output is wanted in place of the graph's
  int threads = 0;                      // for each call; 0 shares all cores between the calls
  Observer* observer = nullptr;  // it outlives the pipeline; calls that run at the same time use it at the same time
};

class LoadedModel;

/// Any number of threads may call one at once. It throws as <sonoflow/error.hpp> describes.
class SONOFLOW_API Pipeline {
 public:
  /// `name` is a model file, a graph file or a bundled graph's name. The first call that computes
  /// loads any pretrained weights.
  explicit Pipeline(const std::string& name, const PipelineOptions& options = {});

  /// Empty for a graph that has not been trained.
  const std::vector<std::string>& labels() const;

  std::vector<Output> run(const Samples& samples) const;
  std::vector<Output> run(const std::string& file) const;

  Decision classify(const Samples& samples) const;
  /// Works on many files at once, and passes on each one's decision in order.
  void classify(const std::vector<std::string>& files, const std::function<void(const Decision&)>& take) const;

 private:
  /// Runs `work` with the options' threads and observer.
  void call(const std::function<void()>& work) const;

  int threads_;
  Observer* observer_;
  std::shared_ptr<LoadedModel> model_;
};

}  // namespace sonoflow
