#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <stdexcept>

namespace sonoflow {

/// Work that could not be done: exit code 1.
struct Error : std::runtime_error {
  template <class... Arguments>
  explicit Error(fmt::format_string<Arguments...> format, Arguments&&... arguments)
      : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}
};

/// A wrong command line or graph: exit code 2.
struct UsageError : Error {
  using Error::Error;
};

}  // namespace sonoflow
