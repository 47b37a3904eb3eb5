#include "nodes/kernels/vector/broadcast.hpp"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/kernels/vector/broadcast.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/functions-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

struct Sum {
  static constexpr float start = 0;
  static HWY_INLINE Vector of(Vector a, Vector b) { return a + b; }
  static HWY_INLINE Vector of_lanes(Vector v) { return hn::SumOfLanes(floats, v); }
};

struct Largest {
  static constexpr float start = -std::numeric_limits<float>::infinity();
  static HWY_INLINE Vector of(Vector a, Vector b) { return larger(a, b); }
  static HWY_INLINE Vector of_lanes(Vector v) {
    return hn::AllFalse(floats, hn::IsNaN(v)) ? hn::MaxOfLanes(floats, v) : hn::NaN(floats);
  }
};

struct Smallest {
  static constexpr float start = std::numeric_limits<float>::infinity();
  static HWY_INLINE Vector of(Vector a, Vector b) { return hn::IfThenElse(hn::Or(b < a, hn::IsNaN(b)), b, a); }
  static HWY_INLINE Vector of_lanes(Vector v) { return hn::Neg(Largest::of_lanes(hn::Neg(v))); }
};

template <class Formula>
HWY_INLINE void combine_by(Tile tile, const float* values, Repeated other, float* out, const Formula& formula) {
  for (Index row = 0; row < tile.rows; ++row, values += tile.columns, out += tile.columns) {
    const float* others = other.data + row * other.row_step;
    if (other.has_columns) {
      for_each_vector(tile.columns,
                      [&](Index i, auto at) { at.store(formula(at.load(values + i), at.load(others + i)), out + i); });
    } else {
      const Vector shared = splat(*others);
      for_each_vector(tile.columns, [&](Index i, auto at) { at.store(formula(at.load(values + i), shared), out + i); });
    }
  }
}

HWY_FLATTEN void combine_tile(Operation operation, Tile tile, const float* values, Repeated other, float* out) {
  const auto by = [&](const auto& formula) { combine_by(tile, values, other, out, formula); };
  switch (operation) {
    case Operation::add:
      return by([](Vector a, Vector b) { return a + b; });
    case Operation::multiply:
      return by([](Vector a, Vector b) { return a * b; });
    case Operation::maximum:
      return by([](Vector a, Vector b) { return Largest::of(a, b); });
    case Operation::minimum:
      return by([](Vector a, Vector b) { return Smallest::of(a, b); });
    case Operation::subtract:
      return by([](Vector a, Vector b) { return a - b; });
    case Operation::is_equal:
      return by([](Vector a, Vector b) { return hn::IfThenElseZero(a == b, splat(1)); });
    case Operation::second:
      return by([](Vector /*a*/, Vector b) { return b; });
  }
}

/// Joins `count` vectors, of which vector(i) gives each. Four chains hide the latency of one.
template <class Rule, class Source>
HWY_INLINE Vector join_vectors(Index count, const Source& vector) {
  constexpr int chains = 4;
  Vector parts[chains];
  for (Vector& part : parts) part = splat(Rule::start);
  Index i = 0;
  for (; i + chains <= count; i += chains) {
    for (int chain = 0; chain < chains; ++chain) parts[chain] = Rule::of(parts[chain], vector(i + chain));
  }
  for (; i < count; ++i) parts[0] = Rule::of(parts[0], vector(i));
  return Rule::of(Rule::of(parts[0], parts[1]), Rule::of(parts[2], parts[3]));
}

template <class Rule>
HWY_INLINE void accumulate_by(Tile tile, const float* values, Repeated results) {
  if (results.has_columns) {
    const Index rows_together = results.row_step == 0 ? tile.rows : 1;
    for (Index row = 0; row < tile.rows; row += rows_together) {
      float* out = results.data + row * results.row_step;
      for_each_vector(tile.columns, [&](Index i, auto at) {
        const auto of_row = [&](Index next) { return at.load(values + (row + next) * tile.columns + i); };
        at.store(Rule::of(at.load(out + i), join_vectors<Rule>(rows_together, of_row)), out + i);
      });
    }
    return;
  }
  const Index rest = tile.columns % lanes;
  for (Index row = 0; row < tile.rows; ++row, values += tile.columns) {
    const Vector whole =
        join_vectors<Rule>(tile.columns / lanes, [&](Index i) { return AllLanes::load(values + i * lanes); });
    const Vector last = hn::LoadNOr(splat(Rule::start), floats, values + tile.columns - rest, rest);
    float& out = results.data[row * results.row_step];
    out = hn::GetLane(Rule::of(splat(out), Rule::of_lanes(Rule::of(whole, last))));
  }
}

HWY_FLATTEN void accumulate_tile(Operation operation, Tile tile, const float* values, Repeated results) {
  if (operation == Operation::maximum) return accumulate_by<Largest>(tile, values, results);
  if (operation == Operation::minimum) return accumulate_by<Smallest>(tile, values, results);
  accumulate_by<Sum>(tile, values, results);
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

void combine(Operation operation, Tile tile, const float* values, Repeated other, float* out) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(combine_tile)(operation, tile, values, other, out);
}

void accumulate(Operation operation, Tile tile, const float* values, Repeated results) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(accumulate_tile)(operation, tile, values, results);
}

Tiling::Tiling(const Tensor& whole, std::span<const AxisSet> parts) : size_(whole.clip_size()) {
  for (int axis = whole.rank - 1; axis >= 0; --axis) {
    if (whole.dim(axis) == 1) continue;
    const auto is_like_last_run = [&](AxisSet part) { return part[axis] == part[runs_[run_count_ - 1].axis]; };
    if (run_count_ == 0 || !std::ranges::all_of(parts, is_like_last_run)) runs_[run_count_++].axis = axis;
    runs_[run_count_ - 1].size *= whole.dim(axis);
  }
}

Repeated Tiling::locate(Tile tile, float* data, AxisSet axes) const {
  const bool has_columns = axes[runs_[0].axis];
  const Index row_size = has_columns ? runs_[0].size : 1;
  Index step = 1;
  // A clip has fewer than 2^32 values, and many CPUs divide 32 bits much faster than 64.
  auto position = static_cast<std::uint32_t>(tile.first);
  for (int i = 0; i < run_count_ && position > 0; ++i) {
    const auto size = static_cast<std::uint32_t>(runs_[i].size);
    if (axes[runs_[i].axis]) {
      data += position % size * step;
      step *= size;
    }
    position /= size;
  }
  return {.data = data, .row_step = axes[runs_[1].axis] ? row_size : 0, .has_columns = has_columns};
}

}  // namespace sonoflow::kernels
#endif
