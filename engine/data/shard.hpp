// One of several processes' equal shares of a job.
#pragma once

#include <sonoflow/spec.hpp>
#include <string>

namespace sonoflow {

class Inputs;

struct Shard {
  static constexpr Index max_count = 1'000'000;

  Index index = 0, count = 1;

  /// From "I/N".
  static Shard parse(const std::string& text);
  /// The same, but empty text stands for the whole.
  static Shard parse_or_whole(const std::string& text) { return text.empty() ? Shard() : parse(text); }

  bool is_whole() const { return count == 1; }
  /// Such as "-2-of-8", for a file's name; empty for the whole.
  std::string suffix() const;
  /// The positions of its files, in order. Shards get about the same bytes, and the division depends
  /// on the files' order and sizes alone.
  std::vector<Index> share(const Inputs& inputs) const;
  /// Of `pieces` equal ones. Neighbours go together, since they tend to share work.
  bool takes_piece(std::size_t piece, std::size_t pieces) const {
    return static_cast<Index>(piece) * count / static_cast<Index>(pieces) == index;
  }
};

}  // namespace sonoflow
