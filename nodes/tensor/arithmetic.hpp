// The sum and the product of tensors whose axes are matched by name.
#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/vector/broadcast.hpp"
#include "nodes/tensor/elementwise.hpp"

namespace sonoflow::nodes {

class Arithmetic {
 public:
  std::string activation = "none";
  std::string quantity = "auto";

  void parameters(Parameters& p) {
    add_activation(p, activation);
    add_quantity(p, quantity);
  }

  void prepare(Setup& setup);
  void forward(const Call& call) const;
  void backward(const Call& call) const;

 protected:
  explicit Arithmetic(kernels::Operation operation) : operation_(operation) {}

 private:
  bool adds() const { return operation_ == kernels::Operation::add; }
  std::string joint_quantity(const std::vector<Spec>& inputs) const;
  /// out = values, joined with every input but the `skipped` one.
  void join(const Call& call, const kernels::Tiling& tiling, kernels::Tile tile, const float* values, int skipped,
            float* out) const;

  kernels::Operation operation_;
  kernels::Curve curve_;
  int widest_ = 0;                      // the input that has all axes
  std::vector<kernels::AxisSet> axes_;  // of each input
  std::vector<int> open_axes_;          // each input's axis of any length, or -1
};

struct Add : Arithmetic {
  static constexpr Info info{
      .name = "add",
      .summary = "The sum of its inputs. One has all the axes, and the others are repeated along those that they lack.",
      .min_inputs = 2,
      .max_inputs = 64};

  Add() : Arithmetic(kernels::Operation::add) {}
};

struct Multiply : Arithmetic {
  static constexpr Info info{.name = "multiply",
                             .summary =
                                 "The product of its inputs, value by value. One has all the axes, and the others are "
                                 "repeated along those that they lack.",
                             .min_inputs = 2,
                             .max_inputs = 64};

  Multiply() : Arithmetic(kernels::Operation::multiply) {}
};

}  // namespace sonoflow::nodes
