// The kinds of Error that only the engine tells apart.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sonoflow/error.hpp>
#include <system_error>

namespace sonoflow {

/// A file that could not be written.
struct WriteError : Error {
  WriteError(const std::string& what, std::error_code cause)
      : Error(fmt::format("{}: {}", what, cause.message())), cause(cause) {}
  std::error_code cause;
};

/// A failure that one node of a graph is the place of.
struct NodeError : Error {
  /// `title`, if any, goes before the cause in the message.
  NodeError(std::string node, std::string cause, const std::string& title = "")
      : Error(fmt::format("{}{}{}", title, title.empty() ? "" : ": ", cause)),
        node(std::move(node)),
        cause(std::move(cause)) {}

  /// Any other error gets no node.
  static NodeError from(const std::exception& error) {
    const auto* own = dynamic_cast<const NodeError*>(&error);
    return own != nullptr ? *own : NodeError("", error.what());
  }

  std::string node, cause;
};

}  // namespace sonoflow
