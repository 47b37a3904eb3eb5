// Dividing a data set so that no recording is on both sides.
#pragma once

#include "engine/data/dataset.hpp"

namespace sonoflow {

/// A fold for each name, which is given for each row.
std::vector<Split> folds_named(const std::vector<std::string>& names);

/// `count` folds that keep groups whole and classes even. They do not depend on --seed, so runs can be compared.
std::vector<Split> make_folds(const Dataset& dataset, int count);

/// Holds out about `share` of `rows`, in whole groups, but never a class's last example.
Split make_validation(const Dataset& dataset, const Rows& rows, double share, std::uint64_t seed);

}  // namespace sonoflow
