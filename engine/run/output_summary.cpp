#include "engine/run/output_summary.hpp"

#include <algorithm>

namespace sonoflow {

RunResult summarize_outputs(const std::vector<OutputSummary>& outputs) {
  RunResult summary;
  for (std::size_t input = 0; input < outputs.at(0).has_failed.size(); ++input) {
    const auto fails_input = [&](const OutputSummary& output) -> bool { return output.has_failed[input]; };
    if (std::ranges::any_of(outputs, fails_input)) {
      ++summary.failed;
    } else {
      ++summary.done;
    }
  }
  for (const OutputSummary& output : outputs) {
    summary.carried = std::max(summary.carried, output.carried);
    summary.has_rows = summary.has_rows || output.has_rows;
    if (!output.failure_list.empty()) summary.failure_lists.push_back(output.failure_list.string());
  }
  return summary;
}

}  // namespace sonoflow
