// HTTP by libcurl, which follows the usual proxy variables.
#pragma once

#include <map>

#include "engine/support/files.hpp"

namespace sonoflow::http {

/// Names are in lower case. Across redirects, a header's first value counts.
std::map<std::string, std::string> headers_of(const std::string& url);

/// Adds to `partial` what it lacks of the resource, showing progress under `title`.
void resume(const std::string& url, const fs::path& partial, const std::string& title);

}  // namespace sonoflow::http
