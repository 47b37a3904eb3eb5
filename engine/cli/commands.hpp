// The commands. Each returns the exit code, or throws.
#pragma once

#include "engine/data/cache.hpp"
#include "engine/plugins/registry.hpp"

namespace sonoflow::cli {

enum ExitCode : std::uint8_t { all_done = 0, failed = 1, wrong_usage = 2, some_inputs_failed = 3 };

struct Options {
  std::string graph;  // or a model; for `nodes`, a type
  std::vector<std::string> inputs;
  std::string data, output;
  std::string format, tap, hold_out;
  std::string action = "list";  // of `weights`
  int folds = 0;                // 0: the data set's own, or five
  bool dot = false;

  std::vector<std::string> assignments, plugins;
  int threads = 1;
  std::uint64_t seed = 0;
  std::string cache = Cache::default_folder().string();
  double cache_gigabytes = 8, memory_gigabytes = 2;
  bool quiet = false;
};

ExitCode run(const Options& options, const Registry& registry);
ExitCode train(const Options& options, const Registry& registry);
ExitCode crossval(const Options& options, const Registry& registry);
ExitCode evaluate(const Options& options, const Registry& registry);
ExitCode check(const Options& options, const Registry& registry);
ExitCode nodes(const Options& options, const Registry& registry);
ExitCode weights(const Options& options, const Registry& registry);
ExitCode graphs(const Options& options, const Registry& registry);

}  // namespace sonoflow::cli
