// What the command line says.
#pragma once

#include "engine/data/shard.hpp"
#include "engine/experiment/study.hpp"
#include "engine/storage/disk_cache.hpp"
#include "engine/storage/output_guard.hpp"

namespace sonoflow::cli {

struct SlurmOptions {
  Index tasks = 0, at_once = 0;  // 0: as many as suit
  std::vector<std::string> sbatch;
  bool print = false;
  std::vector<std::string> passed_on;  // the options that the tasks' own command gets
};

/// An option about DATA whose value is text.
struct DataOption {
  const char* name;
  std::string DataOptions::* value;
  const char *type, *description;
};

const std::vector<DataOption>& text_data_options();

struct Options {
  std::string graph;  // or a model; for `nodes`, a type
  std::vector<std::string> inputs;
  std::string output;
  std::string format, tap, pcm;
  std::vector<std::string> writer_settings;  // as NAME=VALUE
  bool estimate = false;
  SlurmOptions slurm;
  Shard shard;
  StudyOptions study;
  std::vector<std::string> sweeps;
  std::string init, hold_out;
  std::string action = "list";  // of `weights` and `cache`
  std::string plugin, sample;   // of `check`
  bool dot = false, markdown = false;

  std::vector<std::string> assignments, plugins;
  int threads = 1;
  std::uint64_t seed = 0;
  std::string cache = DiskCache::default_folder().string();
  double cache_gigabytes = 8, memory_gigabytes = 2;
  bool overwrite = false;
  OutputGuard* guard = nullptr;  // for all that the command writes; set once the line has been parsed
  bool quiet = false, profile = false;
  std::string trace;

  /// A shell line with the options that decide a result on labelled data.
  std::string reproduce(const std::string& command, const std::string& name, const std::vector<std::string>& settings,
                        std::uint64_t own_seed, const std::vector<std::string>& axes = {}) const;
};

}  // namespace sonoflow::cli
