// Takes a run's results through a sink node into files.
#pragma once

#include "engine/data/inputs.hpp"
#include "engine/runtime/stream.hpp"

namespace sonoflow {

class Writer {
 public:
  /// `destination` is a file or, for a sink that writes a file for each input, a folder.
  /// Empty means standard output.
  Writer(const GraphNode& sink, const Inputs& inputs, const std::vector<std::string>& labels,
         const fs::path& destination);

  /// Gives the cause if the clip failed, here or earlier. Throws if the output cannot be written.
  std::string write(const ClipResult& result);
  /// Puts a single output in place, if anything was written.
  void finish();

 private:
  std::string call_sink(const ClipResult& result);

  Instance sink_;
  bool file_per_input_;
  std::vector<fs::path> paths_;  // for each input, or one for all
  std::vector<const char*> labels_;
  std::optional<OutputFile> file_;
  bool opens_output_ = true;
  std::exception_ptr write_error_;
};

}  // namespace sonoflow
