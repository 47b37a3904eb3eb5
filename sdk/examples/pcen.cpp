// Per-channel energy normalisation (Wang and others, 2017): a node with several weights, a
// constraint, and a gradient that runs back through time. It takes the place of a logarithm.
#include <array>
#include <sonoflow/plugin.hpp>

using namespace sonoflow;

/// m[t] = m[t - 1] + s (x[t] - m[t - 1]), from m[0] = x[0]
/// y[t] = (x[t] / (epsilon + m[t])^alpha + delta)^r - delta^r
struct Pcen {
  static constexpr Info info{
      .name = "pcen",
      .summary =
          "Evens out the gain of each band of [..., frequency, time] and compresses it, with settings that it learns."};

  double time_constant = 0.4, epsilon = 1e-6;

  void parameters(Parameters& p) {
    p.add("time_constant", time_constant, "Of the running mean, before training.").unit("s").range(1e-3, 100);
    p.add("epsilon", epsilon, "Added to the running mean, so that silence is not amplified.").range(1e-12, 1);
  }

  void prepare(Setup& setup) {
    const Spec& in = setup.input();
    in.require_last({"frequency", "time"});
    if (in.quantity != "power" && in.quantity != "magnitude")
      fail("needs a power or a magnitude, but got ", in.quantity, " values");
    bands_ = in.axis("frequency").size;
    start_ = {1 - std::exp(-in.axis("time").step / time_constant), 0.98, 2, 0.5};
    // SONO_TUNED: these starts are usable, so the node also runs untrained.
    for (const char* name : {"smoothing", "alpha", "delta", "root"}) setup.add_weight(name, {bands_}, SONO_TUNED);
    setup.add_output({in.axes, "", in.sample_rate});
  }

  void initialize(Weights weights, Random& /*unused*/) const {
    for (int w = 0; w < 4; ++w) std::fill_n(weights[w], bands_, static_cast<float>(start_[w]));
  }

  void constrain(Weights weights) const {
    for (int w = 0; w < 4; ++w) {
      for (Index band = 0; band < bands_; ++band)
        weights[w][band] = std::clamp(weights[w][band], 1e-3F, w == 2 ? 100.0F : 1.0F);
    }
  }

  void forward(const Call& call) const {
    const auto [rows, frames, one] = call.input().around(-1);
    float* means = call.keep(rows * frames);
    for (Index row = 0; row < rows; ++row) {
      const auto [s, alpha, delta, root] = weights_of(call, row);
      const float offset = std::pow(delta, root);
      for (Index i = row * frames; i < (row + 1) * frames; ++i) {
        const float x = call.input()[i];
        means[i] = i == row * frames ? x : means[i - 1] + s * (x - means[i - 1]);
        call.output()[i] =
            std::pow(x * std::pow(static_cast<float>(epsilon) + means[i], -alpha) + delta, root) - offset;
      }
    }
  }

  void backward(const Call& call) const {
    const auto [rows, frames, one] = call.input().around(-1);
    const float* means = call.keep(rows * frames);
    for (Index row = 0; row < rows; ++row) {
      const auto [s, alpha, delta, root] = weights_of(call, row);
      const float offset = std::pow(delta, root);
      std::array<float, 4> sums{};
      float d_mean = 0;  // what later frames owe to this one's mean
      for (Index i = (row + 1) * frames - 1; i >= row * frames; --i) {
        const bool first = i == row * frames;
        const float x = call.input()[i], dy = call.output_gradient()[i];
        const float level = static_cast<float>(epsilon) + means[i], gain = std::pow(level, -alpha);
        const float base = x * gain + delta, raised = call.output()[i] + offset;
        const float d_base = dy * root * raised / base;
        d_mean = d_mean * (1 - s) - d_base * alpha * x * gain / level;
        if (call.input_gradient()) call.input_gradient()[i] = d_base * gain + d_mean * (first ? 1 : s);
        sums[0] += first ? 0 : d_mean * (x - means[i - 1]);
        sums[1] -= d_base * x * gain * std::log(level);
        sums[2] += d_base - dy * root * offset / delta;
        sums[3] += dy * (raised * std::log(base) - offset * std::log(delta));
      }
      for (int w = 0; w < 4 && call.weight_gradient(w) != nullptr; ++w)
        call.weight_gradient(w)[row % bands_] += sums[w];
    }
  }

 private:
  std::array<float, 4> weights_of(const Call& call, Index row) const {
    const Index band = row % bands_;
    return {call.weight(0)[band], call.weight(1)[band], call.weight(2)[band], call.weight(3)[band]};
  }

  Index bands_ = 0;
  std::array<double, 4> start_{};
};

SONOFLOW_PLUGIN(Pcen)
