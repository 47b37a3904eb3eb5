// Writing one input's results while other threads write those of others.
#pragma once

#include "engine/batch/sink.hpp"

namespace sonoflow {

/// What one result adds to a table of all inputs.
struct Piece {
  std::optional<std::string> header{};
  std::string bytes{};
  std::optional<NodeError> error{};
};

/// For a sink with SONO_STREAMS or SONO_PARALLEL.
class FileWriter {
 public:
  /// With a `folder`, it writes the input's own file there, and notes that in the entry.
  FileWriter(const GraphNode& sink, const std::vector<std::string>& labels, const FolderStore* folder);

  /// Takes the input's results in order. It touches only the entry's output, length and hash.
  Piece write(const ClipResult& result, JournalEntry& entry);

 private:
  Sink sink_;
  std::unique_ptr<Store> own_file_;
  bool failed_ = false;
};

}  // namespace sonoflow
