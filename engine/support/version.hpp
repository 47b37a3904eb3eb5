#pragma once

#include <string>

namespace sonoflow {

/// Such as "sonoflow 1.2.3 (AVX2)".
std::string version_line();

}  // namespace sonoflow
