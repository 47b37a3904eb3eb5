// Runs files through a model: several files at once, and several clips of each, in bounded memory.
#pragma once

#include <functional>

#include "engine/runtime/clip_result.hpp"
#include "engine/runtime/compiled_model.hpp"

namespace sonoflow {

struct StreamOptions {
  bool in_blocks = false;               // a long whole-file clip may come as several results
  Index most_per_file = INT64_MAX;      // clips or blocks; the rest of the file is left out
  std::span<const Recording> probed{};  // one for each path, if the caller has them
  bool asks_gates = true;               // else they let every clip through
};

/// Calls `deliver` for each output of every clip of every file, in that order and one call at a time. An exception
/// from it ends the stream.
void stream(CompiledModels& compiled_models, const std::vector<std::string>& paths,
            const std::function<void(const ClipResult&)>& deliver, const StreamOptions& options = {});

/// What a file's receiver does with the results of one output.
enum class Handling : std::uint8_t {
  skips,      // it needs none, so they are not computed
  disposes,   // it is done with each when `take` returns
  holds_back  // it keeps each until `deliver`, so a file with many of them is started only in its turn
};

/// Receives one file's results. Its calls come one at a time, but other files' receivers are called meanwhile.
class FileReceiver {
 public:
  virtual ~FileReceiver() = default;

  virtual Handling handling(std::size_t output) const = 0;
  /// Gets the file's results in order.
  virtual void take(ClipResult result) = 0;
  /// Passes on what has been taken so far. It is called only once all earlier files have been delivered, so never for
  /// two files at once, and always after the last `take`.
  virtual void deliver() = 0;
};

/// Like `stream`, for work on the results that need not wait for earlier files. Any thread may call `open_receiver`.
void stream_by_file(CompiledModels& compiled_models, const std::vector<std::string>& paths,
                    const std::function<std::unique_ptr<FileReceiver>(Index file)>& open_receiver,
                    const StreamOptions& options = {});

}  // namespace sonoflow
