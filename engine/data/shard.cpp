#include "engine/data/shard.hpp"

#include <numeric>
#include <queue>
#include <sstream>

#include "engine/data/inputs.hpp"

namespace sonoflow {

Shard Shard::parse(const std::string& text) {
  Shard shard;
  char slash = 0;
  std::istringstream in(text);
  if (!(in >> shard.index >> slash >> shard.count) || !in.eof() || slash != '/' || shard.index < 0 ||
      shard.index >= shard.count || shard.count > max_count) {
    throw UsageError(
        fmt::format("--shard is {}, but must be I/N, with I from 0 to N - 1 and N at most {}", text, max_count));
  }
  return shard;
}

std::string Shard::suffix() const { return is_whole() ? "" : fmt::format("-{}-of-{}", index, count); }

std::vector<Index> Shard::share(const Inputs& inputs) const {
  constexpr Index bytes_to_open = 16384;  // what a file costs however small it is
  std::vector<Index> order(inputs.paths.size()), own;
  std::iota(order.begin(), order.end(), 0);
  if (is_whole()) return order;
  // The largest first, each to the shard that has least so far.
  const std::vector<Index> sizes = inputs.sizes();
  std::ranges::stable_sort(order, std::greater(), [&](Index position) { return sizes[position]; });
  std::priority_queue<std::pair<Index, Index>, std::vector<std::pair<Index, Index>>, std::greater<>> loads;
  for (Index shard = 0; shard < std::min(count, std::ssize(order)); ++shard) loads.emplace(0, shard);
  for (const Index position : order) {
    const auto [load, shard] = loads.top();
    loads.pop();
    loads.emplace(load + sizes[position] + bytes_to_open, shard);
    if (shard == index) own.push_back(position);
  }
  std::ranges::sort(own);
  return own;
}

}  // namespace sonoflow
