#pragma once

#include <sonoflow/training.hpp>

#include "engine/api/context.hpp"
#include "engine/report/report.hpp"

namespace sonoflow {

/// Does the checks and downloads of `crossval`, and gives the number of trainings.
Index prepare_crossval(const CrossvalOptions& options, CallContext& context);

Metrics metrics_of(const Report& report);

}  // namespace sonoflow
