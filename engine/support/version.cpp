#include "engine/support/version.hpp"

#include <fmt/format.h>

#include "engine/support/threads.hpp"

namespace sonoflow {

std::string version_line() { return fmt::format("sonoflow {} ({})", SONOFLOW_VERSION, instruction_set()); }

}  // namespace sonoflow
