// HTTP by libcurl, which follows the usual proxy variables.
#pragma once

#include <map>

#include "engine/support/files.hpp"

namespace sonoflow::http {

struct Resource {
  std::string url;
  /// A bearer token, if not empty. It goes only to the scheme, host and port of `url`, wherever a redirect leads.
  std::string token{};
  /// Ends the error if the server answers 401 or 403.
  std::string advice_if_refused{};
};

// Both functions try again, a few times, when the server is busy or the connection breaks.

/// Names are in lower case. Across redirects, a header's first value counts.
std::map<std::string, std::string> headers_of(const Resource& resource);

/// Adds to `partial` what it lacks of the resource, showing progress under `title`.
void resume(const Resource& resource, const fs::path& partial, const std::string& title);

}  // namespace sonoflow::http
