// What the command line says.
#pragma once

#include <sonoflow/training.hpp>

#include "engine/data/shard.hpp"

namespace sonoflow::cli {

struct SlurmOptions {
  Index tasks = 0, at_once = 0;  // 0: as many as suit
  std::vector<std::string> sbatch;
  bool print = false;
  std::vector<std::string> passed_on;  // the options that the tasks' own command gets
};

struct Options {
  std::string graph;  // or a model; for `nodes`, a type
  std::vector<std::string> inputs;
  std::string output;
  std::string format, pcm;
  std::vector<std::string> taps;
  std::vector<std::string> writer_settings;  // as NAME=VALUE
  bool estimate = false;
  SlurmOptions slurm;
  Shard shard;
  CrossvalOptions crossval;     // and of `train` and `evaluate`; without the graph, output, settings and shard
  std::string action = "list";  // of `weights` and `cache`
  std::string plugin, sample;   // of `check`
  bool dot = false, markdown = false;

  std::vector<std::string> assignments;
  CallOptions call;
  bool quiet = false, profile = false;
};

CrossvalOptions crossval_options(const Options& options);

}  // namespace sonoflow::cli
