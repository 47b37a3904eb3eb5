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

/// The numbers of a `key` that takes one number, or one for each of the axes in `over`.
std::vector<Index> one_for_each_axis(const char* key, const std::vector<Index>& numbers, std::size_t axes);

/// The position of the axis of any length, or -1.
int open_axis(const Spec& spec);

/// The size of the last axis, for a node that has weights for each of its entries. It fails if that axis is time.
Index feature_count(const Spec& spec);

/// Fails unless the last axes have these names. It advises a transpose if they are all there, and otherwise `remedy`.
void require_last_axes(const Spec& spec, const std::string& names, const std::string& remedy);

/// Whether the last axis holds features or channels, which the layers of a network treat alike.
bool ends_with_features(const Spec& spec);

/// Fails, with a remedy, unless the tensor is [..., time, feature or channel]. Segments may stand for time if allowed.
void require_frames(const Spec& spec, bool allows_segments = false);

/// Fails, with a remedy, unless the tensor is [..., class].
void require_classes(const Spec& spec);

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

/// Why two tensors do not hold their values at the same places, and what would change that; empty if they do. Axes of
/// size 1 do not count.
std::string why_not_alike(const Spec& a, const Spec& b);

/// If one tensor is a convolution's maps and the other is those at a stride, the `conv` that would join them, as on the
/// shortcut of a residual block. Otherwise empty.
std::string strided_shortcut(const Spec& a, const Spec& b);

/// Fails if two tensors differ along their axes of any length. A position of -1 stands for no such axis.
void require_same_length(const Tensor& a, int axis_of_a, const Tensor& b, int axis_of_b);

}  // namespace sonoflow::nodes
