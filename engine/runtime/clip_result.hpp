// What one of a model's outputs gives for one clip or block.
#pragma once

#include "engine/runtime/reader.hpp"

namespace sonoflow {

struct ClipResult {
  Index file = 0;          // position among the inputs
  std::size_t output = 0;  // position among the compiled model's
  std::shared_ptr<const Recording> recording{};
  Index clip = 0;
  Index first_step = 0, step_count = 0;    // of a block: where it starts, and the whole file's steps
  Index first_sample = 0, end_sample = 0;  // that it covers
  bool starts_file = true, ends_file = false;
  const Spec* spec = nullptr;
  Batch value{};
  bool is_dropped = false;             // by a gate; the value then holds NaN
  std::optional<NodeError> error{};    // then there is no value; a file that cannot be started gives one such result
  std::vector<std::string> remarks{};  // the reader's, on this file
};

}  // namespace sonoflow
