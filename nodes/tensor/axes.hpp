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

/// Likewise, for a key that takes one name.
int find_one_axis(const Spec& spec, const char* key, const std::string& name);

/// The position of the axis of any length, or -1.
int open_axis(const Spec& spec);

/// The size of the last axis, for a node that has weights for each of its entries. It fails if that axis is time.
Index feature_count(const Spec& spec);

/// Gives the even bins of a spectrum their centres, and no step. Nodes take bins with a step for a whole spectrum, so
/// this comes before any are dropped or joined. Other axes stay as they are.
void list_frequencies(Axis& axis);

/// As a key would list them.
std::string names_of(const Spec& spec);

/// Why `part` cannot be repeated to fill `whole`, and what would change that; empty if it can. Its axes of size 1 do
/// not count.
std::string why_not_within(const Spec& part, const Spec& whole);

/// Which of `whole`'s axes a part that lies within it has.
kernels::AxisSet shared_axes(const Spec& part, const Spec& whole);

/// Likewise, for two tensors that must have the same axes.
std::string why_not_alike(const Spec& a, const Spec& b);

/// Fails if two tensors differ along their axes of any length. A position of -1 stands for no such axis.
void require_same_length(const Tensor& a, int axis_of_a, const Tensor& b, int axis_of_b);

}  // namespace sonoflow::nodes
