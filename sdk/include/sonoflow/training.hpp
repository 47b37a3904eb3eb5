// The commands `train`, `crossval` and `evaluate`, for another program. Link sonoflow::pipeline.
// They write the same files as the commands do, and throw as <sonoflow/error.hpp> describes.
#pragma once

#include <cstdint>
#include <optional>
#include <sonoflow/call_options.hpp>
#include <sonoflow/data_options.hpp>
#include <sonoflow/error.hpp>

namespace sonoflow {

/// Where training keeps the features that it has computed. Results do not depend on it.
struct CacheOptions {
  std::string folder{};         // empty for $SONOFLOW_CACHE, or ~/.cache/sonoflow
  double disk_gigabytes = 8;    // 0 turns the cache on disk off
  double memory_gigabytes = 2;  // lowered to half of a job's memory limit
};

struct TrainOptions {
  std::string graph{};                  // a graph file or a bundled graph's name
  std::string data{};                   // a folder or a table
  std::string output{};                 // the model file; for `crossval`, a folder
  std::vector<std::string> settings{};  // as for --set
  DataOptions reading{};
  std::uint64_t seed = 0;
  std::string init{};         // a model whose weights training starts from
  std::string hold_out{};     // for `train`: leaves the first fold out, and lists it in this file
  bool allow_copies = false;  // goes on even if the same audio is in training and test
  CacheOptions cache{};
};

struct TrainResult {
  std::vector<std::string> labels;
  double first_loss = 0, last_loss = 0;  // of the first and the last epoch; NaN if the graph only joins models
};

SONOFLOW_API TrainResult train(const TrainOptions& options, const CallOptions& call = {});

/// How well a model did on one set.
struct Metrics {
  std::string measure;  // the figure that suits the data, such as "balanced_accuracy", or "mae" for numbers
  double value = 0;
  double constant = 0;  // what the best constant answer scores
  bool beats_constant = false;
  std::string json;  // the whole of metrics.json
};

struct CrossvalOptions {
  TrainOptions training{};            // its `graph` may name several, with commas between
  int folds = 0;                      // 0 for the data's own, or five
  std::string test{};                 // a set to score after training on all of the data
  std::vector<std::string> sweeps{};  // each as NAME=A,B
  std::string shard{};                // as I/N: only this share of the trainings, and no reports
};

struct CrossvalResult {
  struct Point {
    std::string folder;  // of its reports, within the output; empty if nothing is swept
    Metrics folds;
    std::optional<Metrics> test{};
  };
  std::vector<Point> points;  // none for a shard
  std::string table;          // of the scores, as the command prints it
};

SONOFLOW_API CrossvalResult crossval(const CrossvalOptions& options, const CallOptions& call = {});

struct EvaluateOptions {
  std::string model{};
  std::string data{};
  std::string output{};  // a folder
  std::vector<std::string> settings{};
  DataOptions reading{};
};

struct EvaluateResult {
  Metrics metrics;
  std::string table;  // of the scores, as the command prints it
};

SONOFLOW_API EvaluateResult evaluate(const EvaluateOptions& options, const CallOptions& call = {});

}  // namespace sonoflow
