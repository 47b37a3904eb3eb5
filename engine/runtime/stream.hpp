// Runs files through a model: many clips at once in bounded memory, with results in input order.
#pragma once

#include <functional>

#include "engine/runtime/compiled_model.hpp"

namespace sonoflow {

struct ClipResult {
  Index file = 0;  // position among the inputs
  std::shared_ptr<const Recording> recording{};
  Index clip = 0;
  Index first_step = 0, step_count = 0;    // of a block: where it starts, and the whole file's steps
  Index first_sample = 0, end_sample = 0;  // that it covers
  bool starts_file = true, ends_file = false;
  const Spec* spec = nullptr;
  Batch value{};
  std::optional<NodeError> error{};    // then there is no value; a file that cannot be started gives one such result
  std::vector<std::string> remarks{};  // the reader's, on this file
};

struct StreamOptions {
  bool in_blocks = false;               // a long whole-file clip may come as several results
  Index most_per_file = INT64_MAX;      // results; the rest of the file is left out
  std::span<const Recording> probed{};  // one for each path, if the caller has them
};

/// Calls `deliver` for every clip of every file, one call at a time. An exception from it ends the stream.
void stream(CompiledModels& compiled_models, const std::vector<std::string>& paths,
            const std::function<void(const ClipResult&)>& deliver, const StreamOptions& options = {});

using Delivery = std::function<void()>;

/// The same in two steps. `prepare` gets each file's results in order, but several files' at once. What it gives is
/// called as `deliver` would be, while the result still lasts.
void stream_by_file(CompiledModels& compiled_models, const std::vector<std::string>& paths,
                    const std::function<Delivery(const ClipResult&)>& prepare, const StreamOptions& options = {});

}  // namespace sonoflow
