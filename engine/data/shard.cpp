#include "engine/data/shard.hpp"

#include <sstream>

#include "engine/support/errors.hpp"

namespace sonoflow {

Shard Shard::parse(const std::string& text) {
  constexpr Index max_count = 1'000'000;
  Shard shard;
  char slash = 0;
  std::istringstream in(text);
  if (!(in >> shard.index >> slash >> shard.count) || !in.eof() || slash != '/' || shard.index < 0 ||
      shard.index >= shard.count || shard.count > max_count) {
    throw UsageError("--shard is {}, but must be I/N, with I from 0 to N - 1 and N at most {}", text, max_count);
  }
  return shard;
}

}  // namespace sonoflow
