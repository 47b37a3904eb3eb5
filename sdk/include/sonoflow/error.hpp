// Failing with a message that says what was found and what is accepted.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace sonoflow {

/// Work that could not be done; a command then exits with code 1. The system's own failures, such as a lack of
/// memory, keep their standard types.
struct Error : std::runtime_error {
  explicit Error(const std::string& cause) : std::runtime_error(cause) {}
};

/// Wrong options, a wrong graph, or an output that may not be replaced; a command then exits with code 2.
struct UsageError : Error {
  using Error::Error;
};

template <class... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream text;
  text.precision(10);
  (text << ... << parts);
  return text.str();
}

/// The host adds the node's name and its place in the graph file.
template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw Error(message(parts...));
}

}  // namespace sonoflow
