// The parts of a report that differ for a detector of anomalies. The functions of report.hpp choose these for it.
#pragma once

#include "engine/report/report.hpp"

namespace sonoflow::anomaly {

std::string headline(const Report& report);
std::string score_table(const Report& report, const std::string& prefix);

std::string metrics_json(const Report& report);
std::string predictions_csv(const Report& report);
/// The top of the page, and the sections on folds, on the curve and on single examples.
std::string scores_html(const Report& report);

}  // namespace sonoflow::anomaly
