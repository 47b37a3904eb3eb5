// The losses work on logits. This gives them those of any scores, and takes a gradient back to the scores.
#pragma once

#include <sonoflow/node.hpp>

#include "common/posterior.hpp"
#include "nodes/kernels/vector/curve.hpp"
#include "nodes/kernels/vector/pointwise.hpp"

namespace sonoflow::nodes {

class Logits {
 public:
  enum class Source : std::uint8_t { logits, probabilities, presences };

  /// The logarithms of probabilities are logits of those probabilities.
  static Source source_of(const Spec& scores) {
    if (scores.quantity == "probability") return Source::probabilities;
    return scores.quantity == presence ? Source::presences : Source::logits;
  }

  Logits(Host host, const Tensor& scores, Source source) : data_(scores.data), size_(scores.size()) {
    if (source == Source::logits) return;
    memory_ = host.scratch(3 * size_);
    float *logits = memory_.get(), *held = logits + size_, *rest = held + size_;
    std::copy_n(scores.data, size_, held);
    limits.clamp(held, size_);
    logarithm.apply(held, logits, size_);
    if (source == Source::presences) {
      kernels::scale_and_shift(held, -1, 1, rest, size_);
      kernels::multiply(held, rest, held, size_);
      logarithm.apply(rest, rest, size_);
      kernels::add_scaled(rest, -1, logits, size_);
    }
    data_ = logits;
    inverse_slopes_ = held;
  }

  const float* data() const { return data_; }

  /// In place. A probability beyond the limits gets the gradient at the limit, so that it can come back.
  void pass_back(float* gradient) const {
    if (inverse_slopes_ != nullptr) logarithm.gradient(inverse_slopes_, gradient, gradient, size_);  // which divides
  }

 private:
  static constexpr kernels::Limits limits{.lowest = 1e-12F, .highest = 1 - 0x1p-24F};
  static constexpr kernels::Curve logarithm{kernels::Function::log};

  const float* data_;
  Index size_;
  const float* inverse_slopes_ = nullptr;
  Scratch<> memory_{nullptr, nullptr};
};

}  // namespace sonoflow::nodes
