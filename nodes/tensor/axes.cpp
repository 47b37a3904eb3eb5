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
                   " s; give the finer one a pool with over = \"time\", or the coarser one an upsample");
  }
  if (a.size == b.size) return "";
  const std::string sizes = message("their ", a.name, " axes have ", size_of(b), " and ", size_of(a), " entries; ");
  if (a.size == any_length || b.size == any_length) return sizes + "give the reader a clip length";
  if (a.name == "channel" || a.name == "feature")
    return message(sizes, "give one a dense with units = ", b.size, ", or the other units = ", a.size);
  return message(sizes, "shorten the longer with a pool or a slice with over = \"", a.name, "\"");
}

/// The transpose that puts the `last` axes at the end.
std::string transpose_to_end(Spec spec, const std::vector<std::string>& last) {
  std::ranges::stable_sort(spec.axes, {}, [&](const Axis& axis) {
    const auto found = std::ranges::find(last, axis.name);
    return found == last.end() ? -1 : found - last.begin();
  });
  return message("a transpose with order = \"", names_of(spec), "\"");
}

/// What gives [..., `sequence`, feature].
std::string way_to_frames(const Spec& spec, const std::string& sequence) {
  std::vector<std::string> order;
  if (sequence == "time" && spec.find("segment") >= 0) order.emplace_back("segment");
  order.push_back(sequence);
  int runs = 0;  // of neighbouring features, of which a flatten takes one
  for (int i = 0; i < spec.rank(); ++i) {
    if (kernels::is_sequence(spec.axes[i])) continue;
    order.push_back(spec.axes[i].name);
    if (i == 0 || kernels::is_sequence(spec.axes[i - 1])) ++runs;
  }
  return runs > 1 ? "add " + transpose_to_end(spec, order) + ", and then a flatten" : "add a flatten";
}

/// The stride that turns one axis into the other, if possible the `likely` one; 0 if there is none.
Index stride_between(const Axis& fine, const Axis& coarse, Index likely) {
  if (fine.name != coarse.name || (fine.size == any_length) != (coarse.size == any_length)) return 0;
  const auto fits = [&](Index stride) {
    return stride > 0 && (fine.size == any_length || ceil_div(fine.size, stride) == coarse.size);
  };
  const bool has_times = fine.name == "time" && fine.step > 0 && coarse.step > 0;
  if (!has_times && fine.size == coarse.size) return 1;
  if (!has_times && fits(likely)) return likely;
  const Index stride = has_times ? std::llround(coarse.step / fine.step) : ceil_div(fine.size, coarse.size);
  return fits(stride) ? stride : 0;
}

std::string conv_between(const Spec& fine, const Spec& coarse) {
  const bool has_bands = fine.ends_with({"time", "frequency", "channel"});
  if (names_of(fine) != names_of(coarse) || (!has_bands && !fine.ends_with({"time", "channel"}))) return "";
  const Index in_time = stride_between(fine.axis("time"), coarse.axis("time"), 1);
  const Index in_bands =
      has_bands ? stride_between(fine.axis("frequency"), coarse.axis("frequency"), in_time) : in_time;
  if (in_time == 0 || in_bands == 0 || in_time * in_bands == 1) return "";
  const std::string stride = in_time == in_bands ? message(in_time) : message('[', in_time, ", ", in_bands, ']');
  return message("only one has been through a stride; give ", fine, " a conv with kernel = 1, stride = ", stride,
                 ", channels = ", coarse.axes.back().size);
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

std::vector<Index> one_for_each_axis(const char* key, const std::vector<Index>& numbers, std::size_t axes) {
  if (numbers.size() == axes) return numbers;
  if (numbers.size() != 1)
    fail(key, " has ", numbers.size(), " numbers for the ", axes, " name(s) in over; give one, or one for each");
  std::vector<Index> repeated(axes, numbers[0]);
  return repeated;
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

void require_last_axes(const Spec& spec, const std::string& names, const std::string& remedy) {
  const std::vector<std::string> last = split_names(names);
  const auto first = spec.axes.end() - std::min<Index>(spec.rank(), std::ssize(last));
  if (std::ranges::equal(first, spec.axes.end(), last.begin(), last.end(), {}, &Axis::name)) return;
  const bool has_all = std::ranges::all_of(last, [&](const std::string& name) { return spec.find(name) >= 0; });
  std::string wanted;
  for (const std::string& name : last) wanted += ", " + name;
  fail("needs an input of [...", wanted, "], but got ", spec, "; ",
       has_all ? "add " + transpose_to_end(spec, last) : remedy);
}

bool ends_with_features(const Spec& spec) { return spec.ends_with({"feature"}) || spec.ends_with({"channel"}); }

void require_frames(const Spec& spec, bool allows_segments) {
  const std::string sequence = allows_segments && spec.find("time") < 0 ? "segment" : "time";
  const int position = spec.find(sequence);
  const bool has_steps = spec.rank() >= 2 && kernels::is_sequence(spec.axes[spec.rank() - 2]);
  if (has_steps && (allows_segments || position == spec.rank() - 2) && ends_with_features(spec)) return;
  fail("needs an input of [..., ", allows_segments ? "segment or " : "", "time, feature], but got ", spec, "; ",
       position < 0 ? "put it before the node that removes time" : way_to_frames(spec, sequence));
}

void require_classes(const Spec& spec) {
  const bool lacks_features = spec.axes.empty() || kernels::is_sequence(spec.axes.back());
  require_last_axes(spec, "class",
                    lacks_features ? "add a flatten, and then a dense with units = \"classes\""
                                   : "add a dense with units = \"classes\", or give the last dense that key");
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
  return why_not_within(a, b);
}

std::string strided_shortcut(const Spec& a, const Spec& b) {
  const std::string for_a = conv_between(a, b);
  return for_a.empty() ? conv_between(b, a) : for_a;
}

void require_same_length(const Tensor& a, int axis_of_a, const Tensor& b, int axis_of_b) {
  if (axis_of_a < 0 || axis_of_b < 0 || a.dim(axis_of_a) == b.dim(axis_of_b)) return;
  fail("its inputs have ", a.dim(axis_of_a), " and ", b.dim(axis_of_b),
       " steps for this clip; give both branches the same windows and strides");
}

}  // namespace sonoflow::nodes
