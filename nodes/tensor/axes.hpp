// Axes by their names: choosing them, matching those of two tensors, and saying what would make them match.
#pragma once

#include <sonoflow/spec.hpp>

#include "nodes/kernels/vector/broadcast.hpp"

namespace sonoflow::nodes {

/// The words of a text, which spaces or commas separate.
std::vector<std::string> split_names(const std::string& text);

/// The positions of the axes that `names`, the value of a node's `key`, lists. It fails unless there is one at least,
/// and each is there and is listed once.
std::vector<int> find_axes(const Spec& spec, const char* key, const std::string& names);

/// The position of the axis of any length, or -1.
int open_axis(const Spec& spec);

/// As a key would list them.
std::string names_of(const Spec& spec);

/// Why `part` cannot be repeated to fill `whole`, and what would change that; empty if it can. Its axes of size 1 do
/// not count.
std::string why_not_within(const Spec& part, const Spec& whole);

/// Which of `whole`'s axes a part that lies within it has.
kernels::AxisSet shared_axes(const Spec& part, const Spec& whole);

/// Fails with "cannot ACTION a and b", the cause and the remedy, unless both have the same axes.
void require_same_axes(const char* action, const Spec& a, const Spec& b);

/// For lengths that were not known in advance.
[[noreturn]] void fail_on_lengths(Index one, Index other);

}  // namespace sonoflow::nodes
