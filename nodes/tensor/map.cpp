#include "nodes/tensor/map.hpp"

#include "nodes/kernels/vector/broadcast.hpp"

namespace sonoflow::nodes {

using kernels::largest_tile;

void Map::prepare(Setup& setup) {
  if (exponent != 1 && function != "power") fail("exponent needs function = \"power\"");
  if (leak != kernels::usual_leak && function != "leaky_relu") fail("leak needs function = \"leaky_relu\"");
  curve_ = {
      .function = function_named(function), .leak = static_cast<float>(leak), .exponent = static_cast<float>(exponent)};
  if (min.word.empty()) limits_.lowest = static_cast<float>(min.number);
  if (max.word.empty()) limits_.highest = static_cast<float>(max.number);
  if (limits_.lowest > limits_.highest) fail("min = ", min.number, " is above max = ", max.number);

  Spec spec = setup.input();
  if (rescales()) spec.quantity = quantity_of_multiple(spec.quantity);
  if (function == "sigmoid") warn_of_probabilities(setup, "sigmoid", spec);
  spec.quantity = chosen_quantity(quantity, quantity_after(curve_.function, spec));
  setup.set_local();
  setup.add_output(spec);
}

void Map::forward(const Call& call) const {
  const Tensor x = call.input(), y = call.output();
  const Index size = x.size();
  for (Index first = 0; first < size; first += largest_tile) {
    const Index count = std::min(largest_tile, size - first);
    curve_.apply(arguments(&x[first], count, &y[first]), &y[first], count);
    if (limits_ != kernels::Limits()) limits_.clamp(&y[first], count);
  }
}

void Map::backward(const Call& call) const {
  const Tensor x = call.input(), y = call.output(), y_gradient = call.output_gradient();
  const Index size = x.size();
  for (Index first = 0; first < size; first += largest_tile) {
    const Index count = std::min(largest_tile, size - first);
    float* out = &call.input_gradient()[first];
    const float* known = curve_.gradient_reads_input() ? arguments(&x[first], count, out) : &y[first];
    curve_.gradient(known, &y_gradient[first], out, count);
    if (limits_ != kernels::Limits()) limits_.stop_gradient(&y[first], out, count);
    if (scale != 1) kernels::scale_and_shift(out, static_cast<float>(scale), 0, out, count);
  }
}

const float* Map::arguments(const float* x, Index count, float* room) const {
  if (!rescales()) return x;
  kernels::scale_and_shift(x, static_cast<float>(scale), static_cast<float>(offset), room, count);
  return room;
}

}  // namespace sonoflow::nodes
