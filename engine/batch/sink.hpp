// The engine's side of a writer node.
#pragma once

#include "engine/batch/store.hpp"
#include "engine/runtime/stream.hpp"

namespace sonoflow {

class Sink {
 public:
  Sink(const GraphNode& node, const std::vector<std::string>& labels);

  /// Takes every result of a stream, failed ones too. Gives the failure of this one, here or earlier;
  /// throws if the store cannot be written.
  std::optional<NodeError> pass(const ClipResult& result, Store& store);

  /// The failure of a file whose header is not the output's.
  NodeError other_header() const;

 private:
  std::optional<NodeError> call(const ClipResult& result, Store& store, sono_closing closing);
  template <class Work>
  static void guard(void* context, const Work& work);

  std::string name_;
  Instance instance_;
  std::vector<const char*> labels_;

  bool opens_output_ = true;
  bool complete_ = true, header_differs_ = false;  // of the current file
  Store* store_ = nullptr;
  std::exception_ptr store_error_;
};

/// Such as "12.500000".
std::string seconds_text(Index samples, const Recording& recording);

}  // namespace sonoflow
