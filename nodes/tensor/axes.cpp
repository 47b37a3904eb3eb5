#include "nodes/tensor/axes.hpp"

#include <cmath>
#include <iterator>

#include "nodes/kernels/vector/feature_axes.hpp"

namespace sonoflow::nodes {
namespace {

std::string size_of(const Axis& axis) { return axis.size == any_length ? "any length" : message(axis.size); }

/// For an axis of `part` whose name `whole` lacks.
std::string remedy_for_name(const Axis& axis, const Spec& part, const Spec& whole) {
  for (const Axis& other : whole.axes) {
    if (other.size == axis.size && part.find(other.name) < 0)
      return message("add a reshape with from = \"", axis.name, "\" and to = \"", other.name, "\"");
  }
  return message("add a reduce with over = \"", axis.name, "\", or give it the other's name with a reshape");
}

/// For two axes of one name; empty if they agree.
std::string difference(const Axis& a, const Axis& b) {
  constexpr double rounding = 1e-9;
  const bool steps_differ = a.step > 0 && b.step > 0 && std::abs(a.step - b.step) > rounding * a.step;
  if (steps_differ && a.name == "time") {
    return message("their steps in time are ", b.step, " s and ", a.step,
                   " s; give the finer one a pool with over = \"time\", or the same stride as the other");
  }
  if (a.size == b.size) return "";
  const std::string sizes = message("their ", a.name, " axes have ", size_of(b), " and ", size_of(a), " entries; ");
  if (a.size == any_length || b.size == any_length) return sizes + "give the reader a clip length";
  if (a.name == "channel" || a.name == "feature")
    return message(sizes, "give one a dense with units = ", b.size, ", or the other units = ", a.size);
  return message(sizes, "shorten the longer with a pool or a slice with over = \"", a.name, "\"");
}

}  // namespace

std::vector<std::string> split_names(const std::string& text) {
  std::string spaced = text;
  std::ranges::replace(spaced, ',', ' ');
  std::istringstream words(spaced);
  return {std::istream_iterator<std::string>(words), {}};
}

std::vector<int> find_axes(const Spec& spec, const char* key, const std::string& names) {
  std::vector<int> positions;
  for (const std::string& name : split_names(names)) {
    const int position = spec.find(name);
    if (position < 0)
      fail(key, " names the axis ", name, ", but the input is ", spec, "; choose among \"", names_of(spec), "\"");
    if (std::ranges::count(positions, position) > 0) fail(key, " names the axis ", name, " twice");
    positions.push_back(position);
  }
  if (positions.empty()) fail(key, " names no axis of ", spec);
  return positions;
}

int find_one_axis(const Spec& spec, const char* key, const std::string& name) {
  const std::vector<int> positions = find_axes(spec, key, name);
  if (positions.size() > 1)
    fail(key, " takes one axis of ", spec, ", but names ", positions.size(), "; a reshape can join them");
  return positions[0];
}

int open_axis(const Spec& spec) {
  const auto found = std::ranges::find(spec.axes, any_length, &Axis::size);
  return found == spec.axes.end() ? -1 : static_cast<int>(found - spec.axes.begin());
}

Index feature_count(const Spec& spec) {
  if (spec.axes.empty() || kernels::is_sequence(spec.axes.back()))
    fail("needs an input of [..., feature], but got ", spec, "; add a flatten");
  return spec.count(spec.rank() - 1, spec.rank());
}

void list_frequencies(Axis& axis) {
  if (axis.name != "frequency" || axis.step <= 0) return;
  axis.centres.resize(axis.size);
  for (Index bin = 0; bin < axis.size; ++bin) axis.centres[bin] = static_cast<double>(bin) * axis.step;
  axis.step = 0;
  axis.origin = 0;
}

std::string names_of(const Spec& spec) {
  std::string names;
  for (const Axis& axis : spec.axes) names += (names.empty() ? "" : " ") + axis.name;
  return names;
}

std::string why_not_within(const Spec& part, const Spec& whole) {
  std::vector<int> positions;
  for (const Axis& axis : part.axes) {
    if (axis.size == 1) continue;
    const int position = whole.find(axis.name);
    if (position < 0) return message("only one has a ", axis.name, " axis; ", remedy_for_name(axis, part, whole));
    if (std::string cause = difference(axis, whole.axes[position]); !cause.empty()) return cause;
    positions.push_back(position);
  }
  if (std::ranges::adjacent_find(positions, std::greater_equal()) == positions.end()) return "";
  Spec sorted = part;
  std::ranges::stable_sort(sorted.axes, {}, [&](const Axis& axis) { return whole.find(axis.name); });
  return message("their axes are in another order; give ", part, " a transpose with order = \"", names_of(sorted),
                 "\"");
}

kernels::AxisSet shared_axes(const Spec& part, const Spec& whole) {
  kernels::AxisSet axes;
  for (const Axis& axis : part.axes) {
    if (axis.size != 1) axes.set(whole.position(axis.name));
  }
  return axes;
}

std::string why_not_alike(const Spec& a, const Spec& b) {
  if (message(a) == message(b)) return "";
  if (std::string cause = why_not_within(b, a); !cause.empty()) return cause;
  if (std::string cause = why_not_within(a, b); !cause.empty()) return cause;
  return "they differ in an axis of size 1; remove it with a reduce, or rename it with a reshape";
}

void require_same_length(const Tensor& a, int axis_of_a, const Tensor& b, int axis_of_b) {
  if (axis_of_a < 0 || axis_of_b < 0 || a.dim(axis_of_a) == b.dim(axis_of_b)) return;
  fail("its inputs have ", a.dim(axis_of_a), " and ", b.dim(axis_of_b),
       " steps for this clip; give both branches the same windows and strides");
}

}  // namespace sonoflow::nodes
