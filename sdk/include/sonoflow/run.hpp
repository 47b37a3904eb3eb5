// `sonoflow run`, for another program. Link sonoflow::pipeline; plugins do not need this header.
#pragma once

#include <cstdint>
#include <map>
#include <sonoflow/call_options.hpp>
#include <sonoflow/error.hpp>
#include <string>
#include <vector>

namespace sonoflow {

struct RunOptions {
  std::string model{};                  // a model file, a graph file or a bundled one's name
  std::vector<std::string> settings{};  // as for --set
  std::vector<std::string> inputs{};    // files, folders and lists; or "-" alone for raw samples on standard input
  std::string pcm{};                    // the format of such samples, as TYPE:RATE:CHANNELS

  /// A file or a folder; empty for standard output. Several outputs each get their own name in this folder.
  std::string output{};
  std::vector<std::string> taps{};             // the writers, named outputs or nodes to write; empty for the graph's
  std::string format{};                        // such as "csv"; it replaces the graph's writers
  std::vector<std::string> writer_settings{};  // such as "top=3", for each writer that has the key
  std::string shard{};                         // as I/N: only this share of the inputs
};

struct RunResult {
  // Of the inputs, with those that earlier runs did. One has failed if it did in any output.
  std::int64_t done = 0, failed = 0;
  std::int64_t skipped = 0;                  // files in the input folders that the reader does not know
  std::string file_kind{};                   // what it does know: "audio", or an extension such as ".npy"
  std::int64_t carried = 0;                  // results of earlier runs that are still there, for inputs with no new one
  bool has_rows = false;                     // even if only of some clips of files that failed
  std::vector<std::string> failure_lists{};  // the paths of those that were written

  // Of what this call analysed itself.
  double audio_hours = 0;
  std::map<std::string, std::int64_t> clips_by_label{};  // in which that label was found
  std::int64_t dropped_clips = 0;                        // by a gate, from any output
};

/// Does the inputs that the outputs lack, and puts the outputs in place. An input that fails is counted and listed;
/// anything else is thrown, as <sonoflow/error.hpp> describes, and the same call then resumes.
SONOFLOW_API RunResult run(const RunOptions& options, const CallOptions& call = {});

}  // namespace sonoflow
