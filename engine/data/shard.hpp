// One of several processes' equal shares of a job.
#pragma once

#include <sonoflow/spec.hpp>
#include <string>

namespace sonoflow {

struct Shard {
  Index index = 0, count = 1;

  /// From "I/N".
  static Shard parse(const std::string& text);

  bool is_whole() const { return count == 1; }
  /// Of `pieces` equal ones. Neighbours go together, since they tend to share work.
  bool takes_piece(std::size_t piece, std::size_t pieces) const {
    return static_cast<Index>(piece) * count / static_cast<Index>(pieces) == index;
  }
};

}  // namespace sonoflow
