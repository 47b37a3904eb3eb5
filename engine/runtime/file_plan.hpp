// How one file passes through a model: in which parts, and in how much memory.
#pragma once

#include "engine/runtime/part_pass.hpp"

namespace sonoflow {

struct FilePlan {
  /// A file that cannot be read, or does not suit the model, gets an `error`.
  FilePlan(CompiledModels& compiled_models, Recording probed, bool allows_blocks);

  std::shared_ptr<const Recording> recording;
  std::optional<NodeError> error;  // then the rest is unset
  std::shared_ptr<const CompiledModel> compiled;
  bool in_blocks = false;
  Index part_count = 1;
  Index part_samples = 0;  // in the first part
  Index part_bytes = 0;    // in all of its tensors

  FilePart part(Index index) const;
  /// About how much memory all of the file's results of one output take.
  Index result_bytes(std::size_t output) const;
};

}  // namespace sonoflow
