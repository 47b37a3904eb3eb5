#pragma once

#include <array>

#include "nodes/decision/cross_entropy.hpp"

namespace sonoflow::nodes {

struct KlDivergence : CrossEntropy {
  static constexpr Info info{
      .name = "kl_divergence",
      .summary =
          "KL(second || first) of two inputs of [..., class], such as a student and its teacher, as a mean over the "
          "frames. Each may be logits or probabilities. Given one input, the data's labels take the second's place.",
      .role = SONO_LOSS,
      .traits = SONO_COMPARES,
      .max_inputs = 2};

  double temperature = 1;
  std::string labels = "auto";

  void parameters(Parameters& p) {
    p.add("temperature", temperature,
          "Divides both inputs' logits. The loss is multiplied by its square, so that its gradient keeps its size.")
        .range(0.01, 100);
    p.add("labels", labels,
          "one: the classes share one distribution. several: each has its own, and their divergences are summed. "
          "auto: several if an input comes from a sigmoid.")
        .words("auto one several");
    CrossEntropy::parameters(p);
  }

  void prepare(Setup& setup);
  void forward(const Call& call) const;
  void backward(const Call& call) const;

 private:
  class Softened;

  void prepare_for_targets(Setup& setup);
  static double mean_target_entropy(const Call& call);
  /// Of each row; for one label.
  static Scratch<> row_divergences(const Call& call, const Softened& student, const Softened& teacher);

  bool several_ = false;
  std::array<Logits::Source, 2> sources_{};
  std::array<int, 2> open_axes_{};
};

}  // namespace sonoflow::nodes
