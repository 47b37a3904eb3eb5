#include "nodes/kernels/vector/reduction.hpp"

#include "nodes/kernels/vector/curve.hpp"
#include "nodes/kernels/vector/pointwise.hpp"

namespace sonoflow::kernels {

Reduction::Reduction(Host host, const Tensor& values, AxisSet kept)
    : host_(host), values_(values), kept_(kept), tiling_(values, {&kept, 1}) {
  for (int axis = 0; axis < values.rank; ++axis) {
    if (kept[axis]) result_count_ *= values.dim(axis);
  }
}

void Reduction::compute(Statistic statistic, float* results) const {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  switch (statistic) {
    case Statistic::max:
      return gather(Operation::maximum, -infinity, results);
    case Statistic::min:
      return gather(Operation::minimum, infinity, results);
    case Statistic::sum:
      return gather(Operation::add, 0, results);
    case Statistic::mean:
      gather(Operation::add, 0, results);
      return divide_by_count(results);
    case Statistic::variance:
    case Statistic::deviation:
    case Statistic::rms:
      sum_combined(Operation::subtract, centres(statistic).get(), true, results);
      divide_by_count(results);
      if (statistic != Statistic::variance) Curve{Function::sqrt}.apply(results, results, result_count_);
  }
}

void Reduction::gradient(Statistic statistic, float* results, const float* result_gradient, float* out) const {
  const auto memory = host_.scratch(result_count_);
  float* factors = memory.get();
  std::copy_n(result_gradient, result_count_, factors);
  switch (statistic) {
    case Statistic::max:
    case Statistic::min:
      sum_combined(Operation::is_equal, results, false, factors);
      for (Index i = 0; i < result_count_; ++i) factors[i] = result_gradient[i] / factors[i];
      return combine_and_scale(Operation::is_equal, results, factors, out);
    case Statistic::sum:
    case Statistic::mean:
      if (statistic == Statistic::mean) divide_by_count(factors);
      return spread(factors, out);
    case Statistic::variance:
    case Statistic::deviation:
    case Statistic::rms:
      if (statistic != Statistic::variance) Curve{Function::sqrt}.gradient(results, factors, factors, result_count_);
      divide_by_count(factors);
      scale_and_shift(factors, 2, 0, factors, result_count_);
      return combine_and_scale(Operation::subtract, centres(statistic).get(), factors, out);
  }
}

void Reduction::spread(float* results, float* out) const {
  tiling_.for_each([&](Tile tile) {
    combine(Operation::second, tile, &values_[tile.first], tiling_.locate(tile, results, kept_), out + tile.first);
  });
}

void Reduction::gather(Operation operation, float start, float* results) const {
  std::fill_n(results, result_count_, start);
  tiling_.for_each(
      [&](Tile tile) { accumulate(operation, tile, &values_[tile.first], tiling_.locate(tile, results, kept_)); });
}

void Reduction::sum_combined(Operation operation, float* others, bool squared, float* sums) const {
  const auto terms = host_.scratch(largest_tile);
  std::fill_n(sums, result_count_, 0.0F);
  tiling_.for_each([&](Tile tile) {
    combine(operation, tile, &values_[tile.first], tiling_.locate(tile, others, kept_), terms.get());
    if (squared) multiply(terms.get(), terms.get(), terms.get(), tile.size());
    accumulate(Operation::add, tile, terms.get(), tiling_.locate(tile, sums, kept_));
  });
}

void Reduction::divide_by_count(float* sums) const {
  const Index count = values_.clip_size() / result_count_;
  scale_and_shift(sums, 1 / static_cast<float>(count), 0, sums, result_count_);
}

Scratch<> Reduction::centres(Statistic statistic) const {
  Scratch<> means = host_.zeros(result_count_);
  if (statistic != Statistic::rms) compute(Statistic::mean, means.get());
  return means;
}

void Reduction::combine_and_scale(Operation operation, float* others, float* factors, float* out) const {
  tiling_.for_each([&](Tile tile) {
    float* part = out + tile.first;
    combine(operation, tile, &values_[tile.first], tiling_.locate(tile, others, kept_), part);
    combine(Operation::multiply, tile, part, tiling_.locate(tile, factors, kept_), part);
  });
}

}  // namespace sonoflow::kernels
