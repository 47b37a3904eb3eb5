// What one row of a table says, apart from its file.
#pragma once

#include "engine/data/annotations.hpp"
#include "engine/data/columns.hpp"

namespace sonoflow {

/// Its labels, times, fold, part and group. Throws if a cell is not what its column must hold.
Annotation read_row(const Table& table, const Columns& columns, const TableRow& row, const DataRequest& options);

/// Throws if the rows are of particular channels, and the options do not say what to do about it.
void refuse_channels(const Table& table, const Columns& columns, const DataRequest& options);

}  // namespace sonoflow
