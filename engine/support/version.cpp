#include "engine/support/version.hpp"

#include <fmt/format.h>

#include "engine/support/platform.hpp"

namespace sonoflow {

std::string version_line() { return fmt::format("sonoflow {} ({})", SONOFLOW_VERSION, platform::instruction_set()); }

}  // namespace sonoflow
