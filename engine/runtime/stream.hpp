// Runs files through a model: many clips at once in bounded memory, with results in input order.
#pragma once

#include <functional>

#include "engine/data/model.hpp"
#include "engine/runtime/reader.hpp"

namespace sonoflow {

struct ClipResult {
  Index file = 0;  // position among the inputs
  std::shared_ptr<const Recording> recording{};
  Index clip = 0;
  bool ends_file = false;
  const Spec* spec = nullptr;
  Batch value{};
  std::string error{};  // if set, there is no value; a file that cannot be started gives one such result
};

/// Calls `deliver` for every clip of every file, one call at a time, with the tensor at `output`.
/// An exception from it ends the stream. So does a graph that fits no audio, with a UsageError.
void stream(const Model& model, const Link& output, const std::vector<std::string>& paths,
            const std::function<void(const ClipResult&)>& deliver);

}  // namespace sonoflow
