#pragma once

#include <sonoflow/node.hpp>

#include "nodes/tensor/elementwise.hpp"

namespace sonoflow::nodes {

struct Map {
  static constexpr Info info{
      .name = "map",
      .summary = "Changes each value x to function(scale * x + offset), and then holds that between min and max."};

  double scale = 1;
  double offset = 0;
  std::string function = "none";
  double exponent = 1;
  double leak = kernels::usual_leak;
  NumberOr<double> min{"none"};
  NumberOr<double> max{"none"};
  std::string quantity = "auto";

  void parameters(Parameters& p) {
    constexpr double largest = 1e37;
    p.add("scale", scale, "Multiplies first.").range(-largest, largest);
    p.add("offset", offset, "Is added next.").range(-largest, largest);
    p.add("function", function,
          "gelu is the exact one. log is the natural one, and takes values below 1e-38 as that. The square root or a "
          "fractional power of a negative value is NaN.")
        .words(function_names);
    p.add("exponent", exponent, "Of the function power.").range(-100, 100);
    p.add("leak", leak, "The slope of leaky_relu below 0.").range(0, 1);
    p.add("min", min, "Smaller results become this.").range(-largest, largest).words("none");
    p.add("max", max, "Larger results become this.").range(-largest, largest).words("none");
    add_quantity(p, quantity);
  }

  void prepare(Setup& setup);
  void forward(const Call& call) const;
  void backward(const Call& call) const;

 private:
  bool rescales() const { return scale != 1 || offset != 0; }
  /// The function's arguments: x itself, or else `room`, which it fills.
  const float* arguments(const float* x, Index count, float* room) const;

  kernels::Curve curve_;
  kernels::Limits limits_;
};

/// A map under a name of its own, with no keys.
class NamedMap {
 public:
  void prepare(Setup& setup) { map_.prepare(setup); }
  void forward(const Call& call) const { map_.forward(call); }
  void backward(const Call& call) const { map_.backward(call); }

 protected:
  explicit NamedMap(const char* function) { map_.function = function; }

 private:
  Map map_;
};

}  // namespace sonoflow::nodes
