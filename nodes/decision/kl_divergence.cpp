#include "nodes/decision/kl_divergence.hpp"

#include "nodes/kernels/vector/reduction.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

/// One input at the node's temperature.
class KlDivergence::Softened {
 public:
  Softened(const KlDivergence& node, const Call& call, int input)
      : given(call, call.input(input), node.sources_[input]),
        logits(call.scratch(call.input().size())),
        probabilities(call.scratch(call.input().size())) {
    const Extents rows = call.input().around(-1);
    kernels::scale_and_shift(given.data(), static_cast<float>(1 / node.temperature), 0, logits.get(), rows.total());
    if (node.several_) {
      kernels::sigmoid(logits.get(), probabilities.get(), rows.total());
    } else {
      kernels::log_softmax(logits.get(), rows, logits.get());
      kernels::exponential(logits.get(), probabilities.get(), rows.total());
    }
  }

  /// out = these logits - the other's
  void subtract(const Softened& other, Index size, float* out) const {
    std::copy_n(logits.get(), size, out);
    kernels::add_scaled(other.logits.get(), -1, out, size);
  }

  Logits given;
  Scratch<> logits;  // for one label, the logarithms of the probabilities
  Scratch<> probabilities;
};

void KlDivergence::prepare(Setup& setup) {
  if (setup.inputs().size() == 1) return prepare_for_targets(setup);
  const Spec &student = setup.input(0), &teacher = setup.input(1);
  if (target != "clip")
    fail("target = \"", target, "\" needs the data's labels, but the second input takes their place");
  const std::string cause = why_not_alike(student, teacher);
  if (!cause.empty()) fail("cannot compare ", student, " with ", teacher, ": ", cause);
  several_ = labels == "auto" ? student.quantity == presence || teacher.quantity == presence : labels == "several";
  require_scores(student, several_);
  require_scores(teacher, several_);
  sources_ = {Logits::source_of(student), Logits::source_of(teacher)};
  open_axes_ = {open_axis(student), open_axis(teacher)};
  setup.add_output({{}, "loss", student.sample_rate});
}

void KlDivergence::prepare_for_targets(Setup& setup) {
  if (temperature != 1) fail("a temperature needs a second input, such as a teacher's scores");
  if (labels == "several" || setup.input().quantity == presence)
    fail("takes several labels only from a second input; for the data's, binary_cross_entropy has the same gradient");
  CrossEntropy::prepare(setup);
}

double KlDivergence::mean_target_entropy(const Call& call) {
  const Index rows = call.targets().around(-1).outer;
  double sum = 0;
  for (Index row = 0; row < rows; ++row) {
    const std::span<const float> targets = targets_of(call, row);
    if (has_unknown(targets)) continue;
    for (const double share : targets) sum -= share > 0 ? share * std::log(share) : 0;
  }
  return sum / static_cast<double>(rows);
}

void KlDivergence::forward(const Call& call) const {
  if (call.input_count() == 1) {
    CrossEntropy::forward(call);
    call.output()[0] -= static_cast<float>(mean_target_entropy(call));
    return;
  }
  require_same_length(call.input(0), open_axes_[0], call.input(1), open_axes_[1]);
  const Softened student(*this, call, 0), teacher(*this, call, 1);
  const Extents rows = call.input().around(-1);
  double sum = 0;
  if (several_) {
    for (Index first = 0; first < rows.total(); first += rows.size) {
      sum += kernels::binary_cross_entropy(&student.logits[first], &teacher.probabilities[first], rows.size);
      sum -= kernels::binary_cross_entropy(&teacher.logits[first], &teacher.probabilities[first], rows.size);
    }
  } else {
    const Scratch<> divergences = row_divergences(call, student, teacher);
    sum = std::accumulate(divergences.get(), divergences.get() + rows.outer, 0.0);
  }
  call.output()[0] = static_cast<float>(temperature * temperature * sum / static_cast<double>(rows.outer));
}

Scratch<> KlDivergence::row_divergences(const Call& call, const Softened& student, const Softened& teacher) {
  Tensor terms = call.input();
  const auto memory = call.scratch(terms.size());
  terms.data = memory.get();
  teacher.subtract(student, terms.size(), terms.data);
  kernels::multiply(terms.data, teacher.probabilities.get(), terms.data, terms.size());
  const kernels::Reduction over_classes(call, terms, kernels::AxisSet().set(terms.rank - 1).flip());
  Scratch<> sums = call.scratch(over_classes.result_count());
  over_classes.compute(kernels::Statistic::sum, sums.get());
  return sums;
}

void KlDivergence::backward(const Call& call) const {
  if (call.input_count() == 1) return CrossEntropy::backward(call);
  const Softened student(*this, call, 0), teacher(*this, call, 1);
  const Extents rows = call.input().around(-1);
  const auto share = static_cast<float>(temperature * call.output_gradient()[0] / static_cast<double>(rows.outer));
  if (const Tensor gradient = call.input_gradient(0)) {
    kernels::scale_and_shift(student.probabilities.get(), share, 0, gradient.data, rows.total());
    kernels::add_scaled(teacher.probabilities.get(), -share, gradient.data, rows.total());
    student.given.pass_back(gradient.data);
  }
  if (const Tensor gradient = call.input_gradient(1)) {
    // The gradient of the teacher's probabilities, but for a constant that the softmax takes out.
    teacher.subtract(student, rows.total(), gradient.data);
    kernels::scale_and_shift(gradient.data, share, 0, gradient.data, rows.total());
    if (several_) {
      kernels::Curve{kernels::Function::sigmoid}.gradient(teacher.probabilities.get(), gradient.data, gradient.data,
                                                          rows.total());
    } else {
      kernels::softmax_gradient(teacher.probabilities.get(), gradient.data, rows, gradient.data);
    }
    teacher.given.pass_back(gradient.data);
  }
}

}  // namespace sonoflow::nodes
