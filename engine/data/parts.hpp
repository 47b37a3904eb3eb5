// Training, validation and test parts, as publishers divide their data.
#pragma once

#include "engine/data/annotations.hpp"

namespace sonoflow {

/// Keeps the rows that the options and the purpose call for. Afterwards, a row's part is training, validation or
/// test, and the test rows come last; or no row has a part.
void select_parts(Annotations& data, const DataRequest& options);

/// From the rows' folds or, if they have none, from the validation part. Test rows are in none.
std::vector<Split> own_folds(const std::vector<Annotation>& rows);

}  // namespace sonoflow
