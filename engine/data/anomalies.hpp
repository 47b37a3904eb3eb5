// Data for a graph that finds anomalies: whatever its labels, each recording is normal or not.
#pragma once

#include <functional>

#include "engine/data/annotations.hpp"

namespace sonoflow {

/// Gives the rows of the data, read for a graph that takes this kind of targets.
using RowReader = std::function<Annotations(TargetKind)>;

/// The rows, each with one of `anomaly_labels`: from tables or class folders, from the names of files and folders, or
/// else normal. Throws if there are labels, and it is not clear which are normal.
Annotations read_normal_and_anomalous(const fs::path& path, const RowReader& read, const DataRequest& options);

}  // namespace sonoflow
