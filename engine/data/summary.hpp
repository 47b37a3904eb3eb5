// Tells the user what was understood of a data set. What has been said once is not repeated.
#pragma once

#include "engine/data/dataset.hpp"

namespace sonoflow {

/// The layout, the columns and the groups.
void print_layout(const Findings& findings);

/// Each class with its count, and all that was passed over. `window` is in seconds, if the files were cut.
void print_contents(const Dataset& dataset, double window);

}  // namespace sonoflow
