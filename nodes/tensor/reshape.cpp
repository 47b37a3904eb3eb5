#include "nodes/tensor/reshape.hpp"

#include <ranges>

#include "nodes/kernels/vector/feature_axes.hpp"
#include "nodes/tensor/axes.hpp"
#include "nodes/tensor/elementwise.hpp"

namespace sonoflow::nodes {
namespace {

/// Shares the time of each of `old`'s steps evenly among its `entries`, which the new axes then count.
void share_time(const Axis& old, Index entries, std::vector<Axis>& axes) {
  double span = old.step / static_cast<double>(entries);
  for (Axis& axis : std::views::reverse(axes)) {
    if (kernels::is_sequence(axis)) {
      if (!kernels::is_sequence(old))
        fail("cannot make a ", axis.name, " axis of ", old.name,
             ", which has no times; from must start with time or segment");
      axis.step = span;
    }
    span *= static_cast<double>(axis.size);
  }
  if (kernels::is_sequence(axes[0])) axes[0].origin = old.origin;
}

}  // namespace

void Reshape::prepare(Setup& setup) {
  const Spec& input = setup.input();
  const std::vector<int> old = find_axes(input, "from", from);
  if (std::ranges::adjacent_find(old, [](int a, int b) { return b != a + 1; }) != old.end())
    fail("the axes \"", from, "\" do not follow one another in ", input, "; add a transpose whose order has them so");
  const std::vector<Axis> axes = new_axes(input, old.front(), old.back() + 1);

  Spec spec = input;
  spec.axes.erase(spec.axes.begin() + old.front(), spec.axes.begin() + old.back() + 1);
  spec.axes.insert(spec.axes.begin() + old.front(), axes.begin(), axes.end());
  for (const Axis& axis : axes) {
    if (std::ranges::count(spec.axes, axis.name, &Axis::name) > 1)
      fail("would turn ", input, " into ", spec, ", with two axes of one name; choose another in to");
    if (axis.name == "class" && axis.size != setup.class_count())
      fail("would turn ", input, " into ", spec, ", but there are ", setup.class_count(), " labels");
  }
  if (spec.find("class") < 0) spec.quantity = quantity_of_multiple(spec.quantity);
  if (growth_ == 1) setup.set_local();
  setup.add_output(spec);
}

std::vector<Axis> Reshape::new_axes(const Spec& input, int first, int end) {
  const std::vector<std::string> names = split_names(to);
  if (names.empty()) fail("to names no axis");
  if (sizes.size() + 1 != names.size())
    fail("to names ", names.size(), " axes, so sizes needs ", names.size() - 1,
         " number(s), for those after the first");
  std::vector<Axis> axes{{names[0]}};
  const Axis& old = input.axes[first];
  const Index entries = input.count(first + 1, end);  // in each step of the first old axis
  const bool stays_open = old.size == any_length && kernels::is_sequence(axes[0]);
  Index left = stays_open ? entries : input.count(first, end);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (left % sizes[i] != 0)
      fail("cannot split \"", from, "\" of ", input, " evenly by ", sizes[i],
           stays_open ? "; give the reader a clip length" : "; change sizes, or add a slice");
    left /= sizes[i];
    axes.push_back({names[i + 1], sizes[i]});
  }
  axes[0].size = stays_open ? any_length : left;
  if (stays_open) growth_ = left;
  share_time(old, entries, axes);
  return axes;
}

}  // namespace sonoflow::nodes
