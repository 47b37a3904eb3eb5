#pragma once

#include <string>

namespace sonoflow {

/// Part of every task's digest. Raise it with any change that gives other results for the same input and settings,
/// beyond their last digits, so that stored results are made again rather than mixed with new ones.
inline constexpr int numerics_revision = 1;

/// Such as "sonoflow 1.2.3 (AVX2)".
std::string version_line();

}  // namespace sonoflow
