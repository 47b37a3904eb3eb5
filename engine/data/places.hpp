// Columns that say where a file lies, such as its site. Recorders at different sites give their files the same names.
#pragma once

#include "engine/data/columns.hpp"

namespace sonoflow {

struct PlacedRow {
  const TableRow* row;
  std::string path;  // of the file that was found for it
};

/// Throws if a row has been given a file from another place than one of its cells names.
void refuse_other_places(const Table& table, const Columns& columns, const std::vector<PlacedRow>& rows);

}  // namespace sonoflow
