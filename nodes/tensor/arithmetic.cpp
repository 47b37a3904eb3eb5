#include "nodes/tensor/arithmetic.hpp"

#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

using kernels::Tile;
using kernels::Tiling;

void Arithmetic::prepare(Setup& setup) {
  const std::vector<Spec>& inputs = setup.inputs();
  const auto breadth = [](const Spec& spec) { return spec.rank() - std::ranges::count(spec.axes, 1, &Axis::size); };
  widest_ = static_cast<int>(std::ranges::max_element(inputs, {}, breadth) - inputs.begin());
  Spec spec = inputs[widest_];
  for (const Spec& input : inputs) {
    if (const std::string cause = why_not_within(input, spec); !cause.empty()) {
      const std::string shortcut = adds() ? strided_shortcut(input, spec) : "";
      fail("cannot ", adds() ? "add " : "multiply ", spec, " and ", input, ": ", shortcut.empty() ? cause : shortcut);
    }
    axes_.push_back(shared_axes(input, spec));
    open_axes_.push_back(open_axis(input));
  }
  curve_ = {function_named(activation)};
  spec.quantity = joint_quantity(inputs);
  spec.quantity = chosen_quantity(quantity, quantity_after(curve_.function, spec));
  setup.set_local();
  setup.add_output(spec);
}

/// An input without a quantity, such as a gain or a correction, leaves that of the others.
std::string Arithmetic::joint_quantity(const std::vector<Spec>& inputs) const {
  std::string joint;
  for (const Spec& input : inputs) {
    if (input.quantity.empty()) continue;
    if (!joint.empty() && (!adds() || input.quantity != joint)) return "";
    joint = input.quantity;
  }
  return quantity_of_multiple(joint);
}

void Arithmetic::join(const Call& call, const Tiling& tiling, Tile tile, const float* values, int skipped,
                      float* out) const {
  for (int i = 0; i < call.input_count(); ++i) {
    if (i == skipped) continue;
    kernels::combine(operation_, tile, values, tiling.locate(tile, call.input(i).data, axes_[i]), out);
    values = out;
  }
}

void Arithmetic::forward(const Call& call) const {
  const Tensor widest = call.input(widest_), y = call.output();
  for (int i = 0; i < call.input_count(); ++i)
    require_same_length(widest, open_axes_[widest_], call.input(i), open_axes_[i]);
  const Tiling tiling(y, axes_);
  tiling.for_each([&](Tile tile) {
    join(call, tiling, tile, &widest[tile.first], widest_, &y[tile.first]);
    curve_.apply(&y[tile.first], &y[tile.first], tile.size());
  });
}

void Arithmetic::backward(const Call& call) const {
  const Tensor widest = call.input(widest_), y = call.output();
  const auto is_repeated = [&](int input) { return axes_[input] != axes_[widest_]; };
  for (int i = 0; i < call.input_count(); ++i) {
    const Tensor gradient = call.input_gradient(i);
    if (gradient && is_repeated(i)) std::fill_n(gradient.data, gradient.size(), 0.0F);
  }
  const auto before_curve = call.scratch(kernels::largest_tile);
  const auto product = call.scratch(kernels::largest_tile);
  const Tiling tiling(y, axes_);
  tiling.for_each([&](Tile tile) {
    const float* slopes = &call.output_gradient()[tile.first];
    if (curve_.function != kernels::Function::none) {
      const bool recomputes = curve_.gradient_reads_input();
      if (recomputes) join(call, tiling, tile, &widest[tile.first], widest_, before_curve.get());
      curve_.gradient(recomputes ? before_curve.get() : &y[tile.first], slopes, before_curve.get(), tile.size());
      slopes = before_curve.get();
    }
    for (int i = 0; i < call.input_count(); ++i) {
      const Tensor gradient = call.input_gradient(i);
      if (!gradient) continue;
      if (is_repeated(i)) {
        if (!adds()) join(call, tiling, tile, slopes, i, product.get());
        kernels::accumulate(kernels::Operation::add, tile, adds() ? slopes : product.get(),
                            tiling.locate(tile, gradient.data, axes_[i]));
      } else if (adds()) {
        std::copy_n(slopes, tile.size(), &gradient[tile.first]);
      } else {
        join(call, tiling, tile, slopes, i, &gradient[tile.first]);
      }
    }
  });
}

}  // namespace sonoflow::nodes
