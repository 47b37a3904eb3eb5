// Failing with a message that says what was found and what is accepted.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace sonoflow {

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
  throw std::runtime_error(message(parts...));
}

}  // namespace sonoflow
