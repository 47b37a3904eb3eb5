// What a run or a merge has left in one output.
#pragma once

#include <sonoflow/run.hpp>
#include <sonoflow/spec.hpp>
#include <vector>

#include "engine/support/files.hpp"

namespace sonoflow {

struct OutputSummary {
  std::vector<bool> has_failed{};  // for each input
  Index carried = 0;
  bool has_rows = false;
  fs::path failure_list{};  // empty if none was written
};

/// Of outputs that have the same inputs.
RunResult summarize_outputs(const std::vector<OutputSummary>& outputs);

}  // namespace sonoflow
