#include "nodes/neural/time_transform.hpp"

#include <cmath>
#include <numbers>

#include "nodes/kernels/product/matmul.hpp"

namespace sonoflow::kernels {
namespace {

/// The real (0) or imaginary (1) part of exp(-2 pi i turns / period); part -1 is the imaginary one negated.
double root_part(Index turns, Index period, Index part) {
  const double share = static_cast<double>(turns % period) / static_cast<double>(period);
  return std::cos(std::numbers::pi * (2 * share + static_cast<double>(part) / 2));
}

}  // namespace

TimeTransform::TimeTransform(Index frames, Index features) : features_(features) {
  // The products are fewest where outer is twice inner.
  for (Index factor = 2; 2 * factor * factor <= frames; ++factor) inner_ = frames % factor == 0 ? factor : inner_;
  outer_ = frames / inner_;
  residues_ = outer_ / 2 + 1;
  for (Index residue = 0; residue < residues_; ++residue) {
    for (Index part = 0; part < 2; ++part) {
      for (Index t = 0; t < outer_; ++t)
        first_.push_back(static_cast<float>(root_part(residue * t, outer_, part) / static_cast<double>(frames)));
    }
    for (Index row = 0; row < 2 * inner_; ++row) {
      const Index bin = residue + row % inner_ * outer_;
      for (Index t = 0; t < 2 * inner_; ++t)
        second_.push_back(static_cast<float>(root_part(bin * (t % inner_), frames, row / inner_ - t / inner_)));
    }
  }
}

Index TimeTransform::real_at(Index bin) const {
  if (bin % outer_ >= residues_) bin = outer_ * inner_ - bin;
  return (bin % outer_ * 2 * inner_ + bin / outer_) * features_;
}

void TimeTransform::forward(Host host, const float* map, float* spectrum) const {
  const Index width = inner_ * features_, side = 2 * inner_;
  const auto middle = host.scratch(inner_ > 1 ? size() : 0);
  Matmul{2 * residues_, width, outer_}.assign({first_.data(), outer_}, {map, width},
                                              inner_ > 1 ? middle.get() : spectrum, width);
  if (inner_ == 1) return;
  for (Index i = 0; i < residues_; ++i) {
    Matmul{side, features_, side}.assign({&second_[i * side * side], side}, {&middle[2 * i * width], features_},
                                         spectrum + 2 * i * width, features_);
  }
}

void TimeTransform::backward(Host host, const float* slopes, float* map_gradient) const {
  const Index width = inner_ * features_, side = 2 * inner_;
  const auto middle = host.scratch(inner_ > 1 ? size() : 0);
  if (inner_ > 1) {
    for (Index i = 0; i < residues_; ++i) {
      Matmul{side, features_, side}.assign(transposed(&second_[i * side * side], side),
                                           {slopes + 2 * i * width, features_}, &middle[2 * i * width], features_);
    }
  }
  Matmul{outer_, width, 2 * residues_}.assign(transposed(first_.data(), outer_),
                                              {inner_ > 1 ? middle.get() : slopes, width}, map_gradient, width);
}

}  // namespace sonoflow::kernels
