#include <sonoflow/plugin.hpp>

using namespace sonoflow;

struct Node {
  static constexpr Info info{.name = "my_node", .summary = "Multiplies negative values by a slope that it learns."};

  double start = 0.5;  // a member's initial value is the parameter's default

  void parameters(Parameters& p) { p.add("start", start, "The slope before training.").range(0, 1); }

  // Once: check the inputs, and declare outputs and weights.
  static void prepare(Setup& setup) {
    setup.add_weight("slope", {1});
    setup.add_output(setup.input());
  }

  void initialize(Weights weights, Random& /*unused*/) const { weights[0][0] = static_cast<float>(start); }

  // For one clip, on many threads at once.
  static void forward(const Call& call) {
    const Tensor x = call.input(), y = call.output();
    const float slope = call.weight()[0];
    for (Index i = 0, size = x.size(); i < size; ++i) y[i] = x[i] * (x[i] < 0 ? slope : 1);
  }

  // Overwrite the input's gradient, and add to the weight's. Either may not be wanted.
  static void backward(const Call& call) {
    const Tensor x = call.input(), dy = call.output_gradient(), dx = call.input_gradient();
    float sum = 0;
    for (Index i = 0, size = x.size(); i < size; ++i) {
      if (dx) dx[i] = dy[i] * (x[i] < 0 ? call.weight()[0] : 1);
      sum += dy[i] * std::min(x[i], 0.0F);
    }
    if (call.weight_gradient() != nullptr) call.weight_gradient()[0] += sum;
  }
};

SONOFLOW_PLUGIN(Node)
