// The parts of a report that differ for a regression. The functions of report.hpp choose these for it.
#pragma once

#include "engine/report/number_scores.hpp"
#include "engine/report/report.hpp"

namespace sonoflow::regression {

std::string headline(const Report& report);
std::string score_table(const Report& report, const std::string& prefix);

std::string metrics_json(const Report& report);
std::string predictions_csv(const Report& report);
/// The top of the page, and the sections on folds and on single predictions.
std::string scores_html(const Report& report);

}  // namespace sonoflow::regression
