// The keys that any node or subgraph may have: where its weights start from, and how they learn.
#pragma once

#include <array>
#include <optional>

#include "engine/document/value.hpp"

namespace sonoflow {

/// What holds at one place in a graph, with the keys of all subgraphs around it applied.
struct WeightKeys {
  static constexpr std::array names{"pretrained", "tensors", "kernel_axes", "frozen", "learning_rate_scale"};

  std::string pretrained{};   // a file or a name on the hub; empty for none
  fs::path folder{};          // of the graph file that names it
  std::string prefix{};       // of the tensors' names, without its last dot
  std::string kernel_axes{};  // "time_frequency", "frequency_time", or empty if nobody has said
  std::optional<bool> frozen{};
  double learning_rate_scale = 1;

  /// With the keys of `table` applied, but for `tensors`.
  WeightKeys with(const Value& table) const;
  /// For the nodes of the subgraph `name`, or of one copy of it, whose keys are `table`.
  WeightKeys inside(const Value& table, const std::string& name, std::optional<std::size_t> copy) const;
  /// `name` after the prefix. Either may be empty.
  std::string tensor_name(const std::string& name) const;
};

}  // namespace sonoflow
