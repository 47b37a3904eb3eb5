// What the cells of a column show it to be, whatever its heading.
#pragma once

#include "engine/data/columns.hpp"

namespace sonoflow {

/// Whether it is meant to hold 0 and 1, though some cells may hold something else.
bool is_column_of_flags(const Table& table, std::size_t column);

/// Whether all its values are words such as train and test, for two parts or more.
bool is_column_of_parts(const Table& table, std::size_t column);

/// Throws if two unused columns may be the starts and ends of a file's rows.
void refuse_unread_times(const Table& table, const Columns& columns);

/// Throws if an unused column may say that some rows' labels are not in their files.
void refuse_unread_absences(const Table& table, const Columns& columns);

}  // namespace sonoflow
